"""psycopg2, which writes every value into the statement's text."""

import datetime
import decimal
import io
import uuid
from typing import Any

import psycopg2
import psycopg2.extras
from psycopg2 import sql

from common import DATABASE_URL, HOSTILE_TEXT, expect

MARCH = datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)

# Each finds at least one row.
QUERIES: list[tuple[str, Any]] = [
    ("SELECT * FROM customers WHERE email = %s", ["user1@example.com"]),
    ("select id from customers where name = %s or name like %s", [HOSTILE_TEXT, "%d'Arc%"]),
    ("SELECT id FROM customers WHERE country IN %s AND active = %s", [("DE", "FR"), True]),
    ("SELECT id FROM customers WHERE lower(email) = lower(%s) LIMIT 1;", ["USER2@example.com"]),
    ("SELECT id FROM orders WHERE placed_at BETWEEN %s AND %s + %s", [MARCH, MARCH, datetime.timedelta(days=9)]),
    ("SELECT id FROM orders WHERE total - %s > %s ORDER BY 1 DESC LIMIT %s OFFSET %s", [-5, decimal.Decimal("99.90"), 10, 0]),
    ("SELECT id FROM products WHERE tags @> %s AND image <> %s", [["sale"], b"\x00'\\"]),
    ("SELECT id FROM products WHERE (%(sku)s IS NULL OR sku = %(sku)s) AND stock >= %(stock)s", {"sku": "SKU-4", "stock": 1}),
    ("SELECT id FROM products WHERE name ILIKE %s ESCAPE '!' OR description ILIKE %s", ["%100!%%", '%12"%']),
    ("SELECT %s, %s, %s", [uuid.UUID(int=7), float("inf"), None]),
    ("SELECT name, similarity(name, %(q)s) AS s FROM products WHERE name %% %(q)s ORDER BY s DESC", {"q": "red spad"}),
    (
        """SELECT ts_headline(name, q), ts_rank(search, q) AS rank
           FROM products, websearch_to_tsquery('english', %s) AS q
           WHERE search @@ q ORDER BY rank DESC""",
        ['"red spade" or hose -primer'],
    ),
    (
        """SELECT c.name, count(o.id) FILTER (WHERE o.status = %s) AS paid, max(o.placed_at)
           FROM customers c
           LEFT JOIN orders o ON o.customer_id = c.id  -- keep customers who haven't ordered
           WHERE NOT EXISTS (SELECT 1 FROM reviews r WHERE r.customer_id = c.id AND r.stars < %s)
           GROUP BY c.id HAVING coalesce(sum(o.total), 0) >= %s""",
        ["paid", 2, 0],
    ),
    ("SELECT id FROM customers EXCEPT SELECT customer_id FROM orders WHERE placed_at > %s", [MARCH.date()]),
    (
        "SELECT to_char(placed_at, 'YYYY-MM'), round(avg(total), 2) FROM orders WHERE extract(dow FROM placed_at) IN (0, 6) GROUP BY 1",
        None,
    ),
    ("SELECT to_regclass(%s) IS NOT NULL", ["public.orders"]),
    ("SELECT 1 FROM information_schema.tables WHERE table_schema = 'public' AND table_name = %s", ["orders"]),
    ("SELECT reltuples::bigint FROM pg_class WHERE oid = %s::regclass /*controller='orders',action='index'*/", ["orders"]),
]


def read(cursor: Any) -> None:
    for query, values in QUERIES:
        cursor.execute(query, values)
        expect(cursor.rowcount > 0, True)
    cursor.callproc("lifetime_value", [3])
    cursor.execute(sql.SQL("SELECT {} FROM {}").format(sql.Identifier("a'b"), sql.Identifier('Odd "Name"; --')))
    expect(cursor.fetchone(), ("$$",))


def write(cursor: Any) -> None:
    cursor.execute(
        "INSERT INTO customers (email, name, password_hash, profile) VALUES (%s, %s, crypt(%s, gen_salt('bf', 4)), %s)",
        ["new@example.com", HOSTILE_TEXT, "pa'ss", psycopg2.extras.Json({"bio": "5' 9\""})],
    )
    cursor.execute(
        "SELECT name FROM customers WHERE email = %s AND password_hash = crypt(%s, password_hash)",
        ["new@example.com", "pa'ss"],
    )
    expect(cursor.fetchone(), (HOSTILE_TEXT,))
    reviews = [(n, 1, 4, f"review {n}; -- it's good") for n in range(1, 9)]
    psycopg2.extras.execute_values(cursor, "INSERT INTO reviews (product_id, customer_id, stars, body) VALUES %s", reviews)
    psycopg2.extras.execute_batch(cursor, "UPDATE products SET stock = stock + %s WHERE sku = %s", [(1, "SKU-1"), (-1, "SKU-2")])
    psycopg2.extras.execute_batch(cursor, "DELETE FROM order_items WHERE order_id = %s", [(198,), (199,), (200,)])
    cursor.executemany("UPDATE products SET attributes = attributes || %s WHERE id = %s", [({"size": "L"}, 1), ({"it's": None}, 2)])
    cursor.execute("SET LOCAL shop.customer = %s; SELECT count(*) FROM reviews WHERE customer_id = %s", ["1", 1])
    cursor.execute("DELETE FROM reviews WHERE id = %s; INSERT INTO audit.changes (operation) VALUES (%s);", [1, "removed"])
    cursor.copy_from(io.StringIO("2024-01-01\t/it's\n"), "page_views", columns=("viewed_on", "path"))
    cursor.copy_expert("COPY categories TO STDOUT WITH CSV HEADER", io.StringIO())


def main() -> None:
    connection = psycopg2.connect(DATABASE_URL)
    psycopg2.extras.register_uuid()
    psycopg2.extras.register_hstore(connection)
    psycopg2.extras.register_composite("postal_address", connection)
    with connection, connection.cursor() as cursor:
        read(cursor)
        write(cursor)
    with connection, connection.cursor(name="export", scrollable=True) as cursor:
        cursor.execute("SELECT id FROM orders WHERE status <> %s ORDER BY id", ["cancelled"])
        cursor.scroll(100)
        expect(len(cursor.fetchall()), 50)
    with connection:
        expect(connection.lobject(4242).read(), "a large object")

    connection.tpc_begin(connection.xid(1, "transfer", "shop"))
    connection.cursor().execute("UPDATE orders SET note = %s WHERE id = %s", ["line 1\nline 2", 1])
    connection.tpc_prepare()
    connection.tpc_commit()
    connection.tpc_recover()
    connection.reset()

    connection.set_client_encoding("LATIN1")
    with connection, connection.cursor() as cursor:
        cursor.execute("SELECT name FROM customers WHERE id = %s", [1])
        expect(cursor.fetchone(), ("Bo Müller 1",))
    connection.close()


if __name__ == "__main__":
    main()
