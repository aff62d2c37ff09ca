"""pgcli: the catalog reads behind its completion, and its own backslash commands."""

import os

from pgcli.pgexecute import PGExecute
from pgspecial.main import PGSpecial

from common import expect

COMMANDS = [r"\l", r"\dn+", r"\du+", r"\db", r"\dx", r"\dt+", r"\dv+", r"\dm", r"\ds", r"\di+", r"\df+", r"\dT+", r"\dD+", r"\dE", r"\dF+", r"\ddp"]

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
    for command in [*COMMANDS, *(rf"\d+ {name}" for name in OBJECTS), r"\sf count_rows", r"\dx+ hstore"]:
        for _title, _rows, _headers, status, _sql, success, _special in executor.run(command, special):
            expect((status, success), (status, True))


if __name__ == "__main__":
    main()
