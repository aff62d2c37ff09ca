"""SQLAlchemy: reflection, the expression language and the ORM, on psycopg2."""

import sqlalchemy as sa
from sqlalchemy import func, orm
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.automap import automap_base

from common import DATABASE_URL, HOSTILE_TEXT, expect


def inspect(engine: sa.engine.Engine) -> None:
    inspector = sa.inspect(engine)
    expect(inspector.get_schema_names(), ["audit", "information_schema", "public"])
    expect(inspector.has_table("changes", schema="audit"), True)
    inspector.get_view_definition(inspector.get_view_names()[0])
    inspector.get_sequence_names()
    inspector.get_enums()


def select(connection: sa.engine.Connection, metadata: sa.MetaData) -> None:
    orders, products, categories = (metadata.tables[name] for name in ("orders", "products", "categories"))
    o, p = orders.c, products.c

    # Empty lists and constants are where SQLAlchemy writes comparisons such as 1 != 1.
    for condition, count in (
        (p.id.in_([]), 0),
        (p.id.not_in([]), 30),
        (sa.and_(p.stock > 0, p.id.not_in([])), 26),
        (sa.or_(p.sku == "SKU-1", p.id.in_([])), 1),
        (sa.tuple_(p.id, p.sku).in_([]), 0),
        (sa.tuple_(p.id, p.sku).in_([(1, "SKU-1"), (2, HOSTILE_TEXT)]), 1),
        (sa.true(), 30),
        (sa.false(), 0),
        (p.description.contains("100%", autoescape=True), 24),
        (sa.or_(p.name.startswith("Red"), p.name.ilike("%HOSE%"), p.description.is_(None)), 22),
        (sa.not_(p.price.between(5, 10)), 27),
        (p.tags.any("tag1"), 10),
        (p.attributes["colour"] == "red", 15),
        (p.search.match("spade", postgresql_regconfig="english"), 10),
        (p.name.regexp_match(r"\d{2}$"), 21),
        (p.price > sa.select(func.avg(p.price)).scalar_subquery(), 15),
    ):
        expect(len(connection.execute(sa.select(p.id, p.name).where(condition)).all()), count)
        expect(connection.scalar(sa.select(func.count()).select_from(products).where(condition)), count)

    tree = sa.select(categories).where(categories.c.parent_id.is_(None)).cte("tree", recursive=True)
    tree = tree.union_all(sa.select(categories).join(tree, categories.c.parent_id == tree.c.id))
    dearest = sa.select(p.name).where(p.category_id == categories.c.id).order_by(p.price.desc()).limit(1).lateral()
    wanted = sa.values(sa.column("sku", sa.Text), name="wanted").data([("SKU-1",), ("it's",)])
    for query in (
        sa.select(tree),
        sa.select(categories.c.title, dearest).outerjoin(dearest, sa.true()),
        sa.select(p.id).join(wanted, wanted.c.sku == p.sku),
        sa.select(o.status, func.sum(o.total).filter(o.total > 50)).group_by(func.rollup(o.status)),
        sa.select(func.row_number().over(partition_by=o.customer_id, order_by=o.placed_at.desc())),
        sa.select(sa.case((o.total < 20, "small"), else_="large"), sa.cast(o.placed_at, sa.Date), sa.extract("year", o.placed_at)),
        sa.union(
            sa.select(p.name, sa.literal("product"), p.price), sa.select(categories.c.title, sa.literal("category"), sa.null())
        ).limit(5),
        sa.select(sa.exists().where(o.note.is_distinct_from(HOSTILE_TEXT))),
    ):
        expect(connection.execute(query).first() is None, False)
    expect(sum(1 for _ in connection.execute(sa.select(orders).execution_options(stream_results=True))), 200)

    insert = postgresql.insert(products).values(
        [{"sku": "SKU-1", "name": "a", "price": 1}, {"sku": "NEW", "name": HOSTILE_TEXT, "price": 2}]
    )
    connection.execute(
        insert.on_conflict_do_update(index_elements=["sku"], set_={"price": insert.excluded.price}, where=p.stock > 0)
    )
    connection.execute(
        sa.update(products).where(p.category_id == categories.c.id, categories.c.title == "Garden").values(stock=p.stock + 1)
    )


def use_orm(engine: sa.engine.Engine, metadata: sa.MetaData) -> None:
    base = automap_base(metadata=metadata)
    base.prepare()
    product, review, order = base.classes.products, base.classes.reviews, base.classes.orders
    with orm.Session(engine) as session, session.begin():
        for load in (orm.joinedload, orm.selectinload, orm.subqueryload):
            praised = session.query(product).filter(product.reviews_collection.any(stars=5)).order_by(product.id)
            expect(len(praised.options(load(product.reviews_collection)).limit(3).all()), 3)
        session.add_all([review(product_id=1, stars=n, body=HOSTILE_TEXT) for n in (1, 2, 3)])
        with session.begin_nested():
            for found in session.query(order).filter_by(customer_id=2).with_for_update():
                found.note = "called; no answer"
        expect(session.query(review).filter(review.products.has(sku="SKU-1"), review.body == HOSTILE_TEXT).count(), 3)
        session.delete(session.get(order, 1))


def main() -> None:
    engine = sa.create_engine(DATABASE_URL, future=True, pool_pre_ping=True, executemany_mode="values_plus_batch")
    inspect(engine)
    metadata = sa.MetaData()
    metadata.reflect(engine, only=["orders", "order_items", "reviews"])
    with engine.begin() as connection:
        select(connection, metadata)
    use_orm(engine, metadata)


if __name__ == "__main__":
    main()
