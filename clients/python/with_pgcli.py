"""pgcli: the catalog reads behind its completion, and its own backslash commands."""

import os

from pgcli.pgexecute import PGExecute
from pgspecial.main import PGSpecial

from common import expect

LISTINGS = ["l", "dn+", "du+", "db", "dx", "dt+", "dv+", "dm", "ds", "di+", "df+", "dT+", "dD+", "dE", "dF+", "ddp"]

OBJECTS = ["customers", "products", "orders", "page_views", "open_orders", "audit.changes"]


def main() -> None:
    executor = PGExecute(
        os.environ["PGDATABASE"], os.environ["PGUSER"], os.environ["PGPASSWORD"], os.environ["PGHOST"], os.environ["PGPORT"]
    )
    for listing in (
        executor.search_path,
        executor.schemata,
        executor.databases,
        executor.tables,
        executor.views,
        executor.table_columns,
        executor.view_columns,
        executor.foreignkeys,
        executor.functions,
        executor.datatypes,
        executor.casing,
    ):
        expect(len(list(listing())) > 0, True)
    executor.view_definition("open_orders")

    special = PGSpecial()
    for command in [*("\\" + name for name in LISTINGS), *(rf"\d+ {name}" for name in OBJECTS), r"\sf count_rows", r"\dx+ hstore"]:
        for *_, success, is_special in executor.run(command, special):
            expect((command, success, is_special), (command, True, True))


if __name__ == "__main__":
    main()
