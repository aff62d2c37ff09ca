"""asyncpg, which speaks the binary protocol itself and reads types from the catalog."""

import asyncio
import datetime
import io

import asyncpg

from common import DATABASE_URL, HOSTILE_TEXT, expect


async def read(connection: asyncpg.Connection) -> None:
    await connection.set_builtin_type_codec("hstore", codec_name="pg_contrib.hstore")
    address = await connection.fetchval("SELECT address FROM customers WHERE id = $1", 1)
    expect(address["city"], "Cork")
    expect(
        await connection.fetchval("SELECT attributes FROM products WHERE attributes ? $1 ORDER BY id", "colour"), {"colour": "blue"}
    )
    expect(await connection.fetchval("SELECT count(*) FROM orders WHERE status = any($1::order_status[])", ["new"]), 50)
    await connection.fetch(
        """
        SELECT o.id, json_agg(json_build_object('sku', p.sku, 'n', i.quantity) ORDER BY p.sku) AS items
        FROM orders AS o
        INNER JOIN order_items AS i ON i.order_id = o.id
        INNER JOIN products AS p ON p.id = i.product_id
        WHERE o.customer_id = $1 AND (o.note IS NULL OR o.note NOT LIKE $2)
        GROUP BY o.id
        """,
        3,
        HOSTILE_TEXT,
    )
    statement = await connection.prepare("SELECT id FROM orders WHERE placed_at > now() - $1::interval OR total > $2")
    await statement.explain(datetime.timedelta(days=1), 0, analyze=True)
    async with connection.transaction(isolation="repeatable_read", readonly=True):
        rows = [row async for row in statement.cursor(datetime.timedelta(days=1), 0, prefetch=30)]
        expect(len(rows), 200)


async def write(connection: asyncpg.Connection) -> None:
    async with connection.transaction(), connection.transaction():
        await connection.executemany(
            """INSERT INTO order_items AS i VALUES ($1, $2, $3, 1)
               ON CONFLICT (order_id, product_id) DO UPDATE SET quantity = i.quantity + excluded.quantity""",
            [(1, 1, n) for n in range(1, 2000)],
        )
    views = [(datetime.date(2024, 1, 2), HOSTILE_TEXT)] * 10
    await connection.copy_records_to_table("page_views", records=views, columns=["viewed_on", "path"])
    status = await connection.copy_from_query(
        "SELECT path FROM page_views WHERE path = $1", HOSTILE_TEXT, output=io.BytesIO(), format="csv"
    )
    expect(status, "COPY 10")


async def signals(connection: asyncpg.Connection) -> None:
    heard: asyncio.Queue[str] = asyncio.Queue()
    await connection.add_listener("jobs", lambda _connection, _pid, _channel, payload: heard.put_nowait(payload))
    await connection.execute("NOTIFY jobs, 'ready'")
    expect(await heard.get(), "ready")
    try:
        await connection.execute("SELECT pg_sleep(600)", timeout=0.5)
    except TimeoutError:
        expect(await connection.fetchval("SELECT 1"), 1)  # only if the cancel request arrived


async def main() -> None:
    async with asyncpg.create_pool(DATABASE_URL, min_size=1, max_size=2) as pool:
        for step in (read, write, signals):
            async with pool.acquire() as connection:  # releasing it resets the session
                await step(connection)


if __name__ == "__main__":
    asyncio.run(main())
