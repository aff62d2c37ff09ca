"""A working day in Tryton, through its own scripting client. apps/tryton.sh runs this."""

import os
from decimal import Decimal

from proteus import Model, config

from common import HOSTILE_TEXT, expect


def create(model: str, **values: object) -> Model:
    record = Model.get(model)(**values)
    record.save()
    return record


def main() -> None:
    session = config.set_trytond(os.environ["PGDATABASE"])
    euro = create("currency.currency", name="Euro", code="EUR", symbol="€")
    company = create("company.company", party=create("party.party", name="O'Brien & Daughters"), currency=euro)
    admin = Model.get("res.user")(session.user)
    admin.companies.append(company)
    admin.company = Model.get("company.company")(company.id)
    admin.save()

    with session.set_context(company=company.id):
        create("party.party", name=HOSTILE_TEXT)
        parties = Model.get("party.party")
        expect(len(parties.find([("name", "=", HOSTILE_TEXT)])), 1)
        expect(len(parties.find([("rec_name", "ilike", "%o'brien%")], order=[("name", "DESC")], limit=5)), 1)
        expect(len(parties.find(["OR", ("id", "in", []), ("addresses.city", "=", "Cork")])), 0)

        (unit,) = Model.get("product.uom").find([("name", "=", "Unit")])
        (spade,) = create("product.template", name='Spade, 12"', type="goods", default_uom=unit).products
        (supplier,) = Model.get("stock.location").find([("code", "=", "SUP")])
        (storage,) = Model.get("stock.location").find([("code", "=", "STO")])
        delivery = create(
            "stock.move",
            product=spade,
            quantity=7,
            from_location=supplier,
            to_location=storage,
            unit_price=Decimal("9.50"),
            currency=euro,
        )
        delivery.click("do")
        with session.set_context(locations=[storage.id]):
            (stocked,) = Model.get("product.product").find([("quantity", ">", 0)])
            expect(stocked.quantity, 7)


if __name__ == "__main__":
    main()
