"""psycopg 3: bound values, prepared statements, pipelines and COPY."""

import datetime
from typing import Any

import psycopg
from psycopg.types import TypeInfo
from psycopg.types.composite import CompositeInfo
from psycopg.types.enum import EnumInfo
from psycopg.types.json import Jsonb
from psycopg.types.range import RangeInfo

from common import DATABASE_URL, HOSTILE_TEXT, expect

Connection = psycopg.Connection[tuple[Any, ...]]

# Each finds at least one row.
QUERIES: list[tuple[str, list[object]]] = [
    ("select id, (address).city from customers where profile ? %s and profile->'tier' = %s", ["tier", Jsonb(2)]),
    ("select id from customers where jsonb_path_exists(profile, '$.languages[*] ? (@ == \"fr\")') limit %s", [3]),
    ("select path from page_views where visitor << %s::inet and viewed_on >= %s", ["192.0.2.0/28", datetime.date(2025, 1, 1)]),
    (
        "select split_part(path, '/', 3)::int, count(distinct visitor) from page_views where path ~ %s group by 1",
        [r"^/products/\d+$"],
    ),
    ("select * from unnest(%s::text[]) with ordinality as wanted (sku, place) join products using (sku)", [["SKU-2", "SKU-1"]]),
    ("select id from reviews where body <> %s and (stars = 5 or stars is null) fetch first 3 rows only", [HOSTILE_TEXT]),
    (
        "select id, total - lag(total) over w, ntile(4) over w from orders where customer_id = %s window w as (order by placed_at)",
        [2],
    ),
    ("select encode(sha256(convert_to(email || %s, 'UTF8')), 'hex'), md5(name) from customers order by random() limit 1", ["salt"]),
    (
        """with ranked as materialized (
               select product_id, sum(quantity * unit_price) as revenue,
                      rank() over (order by sum(quantity) desc) as place
               from order_items group by product_id)
           select p.name, r.revenue / nullif((select sum(revenue) from ranked), 0)
           from ranked r join products p on p.id = r.product_id where place <= %s""",
        [3],
    ),
    (
        """select 'order' as kind, id, placed_at as at from orders where customer_id = %s
           union all
           select 'signup', id, created_at from customers where id = %s
           union all
           select 'review', id, null from reviews where customer_id = %s
           order by at desc nulls last limit 20""",
        [4, 4, 4],
    ),
]


def read(connection: Connection) -> None:
    types = [
        TypeInfo.fetch(connection, "hstore"),
        EnumInfo.fetch(connection, "order_status"),
        CompositeInfo.fetch(connection, "postal_address"),
        RangeInfo.fetch(connection, "weight_range"),
    ]
    expect(None in types, False)
    for query, values in QUERIES:
        bound = connection.cursor(binary=True).execute(query, values, prepare=True)
        inlined = psycopg.ClientCursor(connection).execute(query, values)
        expect((bound.rowcount > 0, inlined.rowcount), (True, bound.rowcount))
    with connection.transaction(), connection.cursor("big export") as cursor:
        cursor.execute("select * from order_items where quantity > %s", [1])
        expect(sum(1 for _ in cursor), 400)


def write(connection: Connection) -> None:
    with connection.pipeline(), connection.transaction():
        connection.cursor().executemany(
            "insert into categories (parent_id, title) values (%s, %s) on conflict do nothing",
            [(1, "Toys"), (1, "Tea")],
        )
        connection.execute("update customers set profile = jsonb_set(profile, %s, %s) where id = %s", [["tier"], Jsonb(9), 1])

    try:
        with connection.pipeline():
            connection.execute("delete from reviews where stars < %s", [9])
            connection.execute("select 1 / (stock - stock) from products")
    except psycopg.errors.DivisionByZero:
        pass
    expect(connection.execute("select count(*) from reviews").fetchone(), (60,))

    with connection.transaction():
        with connection.transaction(force_rollback=True):
            connection.execute(
                """with gone as (delete from orders where status = 'cancelled' returning *)
                   insert into audit.old_changes (row_data) select to_jsonb(gone) from gone"""
            )
        with connection.cursor().copy("copy page_views (viewed_on, path) from stdin") as copy:
            copy.write_row((datetime.date(2024, 1, 1), HOSTILE_TEXT))
    with connection.cursor().copy("copy (select path from page_views where viewed_on = %s) to stdout", ["2024-01-01"]) as copy:
        expect(list(copy.rows()), [(HOSTILE_TEXT,)])


def main() -> None:
    with psycopg.connect(DATABASE_URL, autocommit=True) as connection:
        connection.execute("select set_config('TimeZone', %s, false)", ["Europe/Dublin"])
        read(connection)
        write(connection)
        connection.execute("discard all")


if __name__ == "__main__":
    main()
