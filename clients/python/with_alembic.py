"""Alembic: compare a model with the database, then change the schema."""

import sqlalchemy as sa
from alembic.autogenerate.api import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy.dialects import postgresql

from common import DATABASE_URL, expect


def upgrade(op: Operations) -> None:
    carriers = op.create_table(
        "carriers",
        sa.Column("id", sa.Integer, sa.Identity(start=10), primary_key=True),
        sa.Column("name", sa.String(50), nullable=False, comment="As on the carrier's invoice"),
        sa.Column("speed", sa.Enum("slow", "fast", name="speed"), server_default="slow"),
        sa.Column("rates", postgresql.JSONB, server_default=sa.text("'{}'::jsonb")),
        sa.CheckConstraint("name <> '' OR speed IS NULL", name="named"),
    )
    op.bulk_insert(carriers, [{"name": "An Post"}, {"name": "O'Hare Freight"}])
    op.add_column("orders", sa.Column("carrier_id", sa.Integer))
    op.create_foreign_key("orders_carrier", "orders", "carriers", ["carrier_id"], ["id"], ondelete="SET NULL")
    op.execute("UPDATE orders SET carrier_id = (SELECT min(id) FROM carriers) WHERE status = 'shipped'")
    op.create_index("orders_unsent", "orders", ["placed_at"], postgresql_where=sa.text("carrier_id IS NULL"))
    op.create_unique_constraint("one_name", "carriers", ["name"])
    op.alter_column("carriers", "name", type_=sa.Text, new_column_name="title", postgresql_using="trim(name)")
    op.alter_column("orders", "note", server_default="")
    op.rename_table("carriers", "shippers")


def downgrade(op: Operations) -> None:
    op.drop_index("orders_unsent")
    op.drop_constraint("orders_carrier", "orders")
    op.drop_column("orders", "carrier_id")
    op.drop_table("shippers")
    sa.Enum(name="speed").drop(op.get_bind(), checkfirst=True)


def main() -> None:
    with sa.create_engine(DATABASE_URL).begin() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        expect(context.get_current_revision(), None)
        model = sa.MetaData()
        model.reflect(connection)
        differences = len(compare_metadata(context, model))
        upgrade(Operations(context))
        expect(len(compare_metadata(context, model)) > differences, True)
        downgrade(Operations(context))


if __name__ == "__main__":
    main()
