"""peewee, with its PostgreSQL extensions, migrator and introspection."""

import datetime
import os

import peewee as pw
from peewee import fn
from playhouse import migrate, postgres_ext, reflection

from common import HOSTILE_TEXT, expect

db = postgres_ext.PostgresqlExtDatabase(os.environ["PGDATABASE"])


class Station(pw.Model):
    name = pw.CharField(unique=True)
    sensors = postgres_ext.ArrayField(pw.TextField, default=list)
    config = postgres_ext.BinaryJSONField(default=dict)
    flags = pw.BitField()
    is_coastal = flags.flag(1)


class Reading(pw.Model):
    station = pw.ForeignKeyField(Station, backref="readings", on_delete="CASCADE")
    taken = pw.DateTimeField(index=True)
    celsius = pw.FloatField(null=True, constraints=[pw.Check("celsius > -273.15")])


def create() -> None:
    for name in ("Roche's Point", HOSTILE_TEXT):
        station, _ = Station.get_or_create(name=name, defaults={"sensors": ["wind"], "config": {"unit": "C"}, "flags": 1})
        rows = [(station, datetime.date(2024, 1, day), day - 3.5) for day in range(1, 6)]
        Reading.insert_many(rows, [Reading.station, Reading.taken, Reading.celsius]).execute()
    Station.insert(name=HOSTILE_TEXT).on_conflict(
        conflict_target=[Station.name], update={Station.flags: Station.flags.bin_or(2)}
    ).execute()


def read() -> None:
    # peewee writes (0 = 1) for an empty IN, and (1 = 1) for an empty NOT IN.
    for condition, count in (
        (Station.id.in_([]), 0),
        (Station.id.not_in([]), 2),
        (Station.id.not_in([]) & Station.name.contains("'s"), 1),
        (Station.id.in_([]) | (Station.name == HOSTILE_TEXT), 1),
        (Station.is_coastal & Station.sensors.contains("wind"), 2),
        ((Station.config["unit"] == "C") | Station.config.contains({"unit": "K"}), 2),
        (Station.name.regexp("^R") | (fn.LENGTH(Station.name) > 500), 1),
        (fn.EXISTS(Reading.select(pw.SQL("1")).where((Reading.station == Station.id) & (Reading.celsius < -2))), 2),
    ):
        query = Station.select().where(condition)
        expect((len(query.order_by(Station.name.desc()).paginate(1, 10)), query.count(), query.exists()), (count, count, count > 0))

    daily = (
        Reading.select(Reading.taken.truncate("day").alias("day"), fn.AVG(Reading.celsius).alias("mean"))
        .group_by(pw.SQL("1"))
        .cte("daily")
    )
    for query in (
        daily.select_from(daily.c.day).where(daily.c.mean > 0),
        Station.select(Station, fn.COUNT(Reading.id))
        .join(Reading, pw.JOIN.LEFT_OUTER)
        .group_by(Station)
        .having(fn.MIN(Reading.celsius) < 0),
        Reading.select(fn.LAG(Reading.celsius).over(partition_by=[Reading.station], order_by=[Reading.taken])),
        Reading.select(pw.Case(None, [(Reading.celsius <= 0, "frost")], "mild")).where(Reading.taken.year == 2024).distinct(),
        Reading.select().where(Reading.celsius < -1) | Reading.select().where(Reading.celsius > 1),
    ):
        expect(len(query.tuples()) > 0, True)
    expect(len(pw.prefetch(Station.select(), Reading.select())[0].readings), 5)


def change() -> None:
    with db.atomic(), db.atomic():
        Reading.update(celsius=None).where(Reading.celsius.between(-1, 0)).returning(Reading.id).execute()
        Station.get(Station.name == HOSTILE_TEXT).delete_instance(recursive=True)
    migrator = migrate.PostgresqlMigrator(db)
    migrate.migrate(
        migrator.add_column("station", "height", pw.IntegerField(default=0)),
        migrator.add_index("station", ["height", "name"]),
        migrator.rename_table("reading", "measurement"),
    )
    expect(sorted(reflection.generate_models(db)), ["measurement", "station"])


def main() -> None:
    db.bind([Station, Reading])
    db.create_tables([Station, Reading])
    create()
    read()
    change()


if __name__ == "__main__":
    main()
