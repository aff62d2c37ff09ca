// node-postgres, with its cursor and COPY add-ons.
import assert from "node:assert/strict";
import { once } from "node:events";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import pg from "pg";
import copyStreams from "pg-copy-streams";
import Cursor from "pg-cursor";
import { databaseUrl, hostileText } from "./common.js";

const client = new pg.Client({ connectionString: databaseUrl, statement_timeout: 60_000 });
await client.connect();

/** @type {[string, unknown[]][]} Each finds at least one row. */
const queries = [
  ["SELECT NOW() as now", []],
  ["SELECT 1+1 AS result", []],
  ["SELECT * FROM customers WHERE email = $1 OR name = $1", ["user4@example.com"]],
  [`SELECT id, created_at AS "createdAt" FROM customers WHERE id IN ($1, $2, $3) ORDER BY "createdAt"`, [1, 2, 3]],
  ["SELECT *, COUNT(*) OVER() AS total FROM products WHERE name ILIKE $1 OR sku ILIKE $1 LIMIT $2 OFFSET $3", ["%1%", 5, 5]],
  ["SELECT row_to_json(t) FROM (SELECT c.name, (SELECT COALESCE(json_agg(o), '[]'::json) FROM orders o WHERE o.customer_id = c.id) AS orders FROM customers c WHERE c.id = $1) t", [1]],
  ["SELECT stars, REPEAT('*', stars), COUNT(*)::int FROM reviews WHERE POSITION($1 IN body) = 0 GROUP BY stars ORDER BY 1", [hostileText]],
  ["SELECT a.product_id, b.product_id, COUNT(*) FROM order_items a JOIN order_items b ON a.order_id = b.order_id AND a.product_id < b.product_id GROUP BY 1, 2 ORDER BY 3 DESC LIMIT $1", [3]],
  ["INSERT INTO categories (title) SELECT $1::text WHERE NOT EXISTS (SELECT 1 FROM categories WHERE title = $1) RETURNING *", ["Kids' corner"]],
  ["UPDATE products p SET price = v.price FROM json_to_recordset($1) AS v(sku text, price numeric) WHERE p.sku = v.sku RETURNING p.id", ['[{"sku": "SKU-2", "price": 3}]']],
  ["UPDATE customers SET active = NOT active, password_hash = md5(random()::text) WHERE id = $1 RETURNING active", [5]],
  ["DELETE FROM page_views WHERE viewed_on < CURRENT_DATE - $1 * INTERVAL '1 day' AND path = $2 RETURNING 1", [30, "/products/1"]],
  [`SELECT ${pg.escapeIdentifier("a'b")} FROM ${pg.escapeIdentifier('Odd "Name"; --')} WHERE "a'b" <> ${pg.escapeLiteral(hostileText)}`, []],
];
for (const [sql, values] of queries) {
  assert.ok((await client.query(sql, values)).rowCount, sql);
}

for (const id of [1, 2, 3]) {
  const { rows } = await client.query({ name: "product", text: "SELECT image FROM products WHERE id = $1", values: [id] });
  assert.deepEqual(rows[0].image, Buffer.from([0, 0, 0, id]));
}

await client.query(`
  BEGIN;
  UPDATE products SET stock = stock - 1 WHERE id = 3 AND stock > 0;
  INSERT INTO orders (customer_id, total, note) VALUES (1, 7.5, ${pg.escapeLiteral(hostileText)});
  INSERT INTO order_items VALUES (currval('orders_id_seq'), 3, 1, 7.5);
  COMMIT;
`);
await client.query("BEGIN");
await assert.rejects(client.query("INSERT INTO reviews (product_id, stars) VALUES ($1, $2)", [1, 6]), { code: "23514" });
await assert.rejects(client.query("SELECT 1"), { code: "25P02" });
await client.query("ROLLBACK");
await client.query("PREPARE by_country (text) AS SELECT id FROM customers WHERE country = $1; EXECUTE by_country('IE'); DEALLOCATE by_country");

const cursor = client.query(new Cursor("SELECT id FROM orders WHERE total > $1", [0]));
assert.equal((await cursor.read(150)).length, 150);
assert.equal((await cursor.read(150)).length, 51);
await cursor.close();

await pipeline(Readable.from(["2024-01-05,/a\n2024-01", "-05,/b\n"]), client.query(copyStreams.from("COPY page_views (viewed_on, path) FROM STDIN CSV")));
assert.equal(await text(client.query(copyStreams.to("COPY (SELECT path FROM page_views WHERE viewed_on = '2024-01-05') TO STDOUT"))), "/a\n/b\n");

const heard = once(client, "notification");
await client.query("LISTEN carts; NOTIFY carts, 'emptied'");
assert.equal((await heard)[0].payload, "emptied");
await client.end();
