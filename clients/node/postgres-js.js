// Postgres.js, which prepares and pipelines everything.
import assert from "node:assert/strict";
import postgres from "postgres";
import { databaseUrl, hostileText } from "./common.js";

const sql = postgres(databaseUrl, { max: 2 });

/** @param {{country?: string, name?: string, ids?: number[]}} filter */
const findCustomers = ({ country, name, ids }) => sql`
  select ${sql(["id", "name"])} from customers
  where true
  ${country ? sql`and country = ${country}` : sql``}
  ${name ? sql`and name like ${name + "%"}` : sql``}
  ${ids ? sql`and id in ${sql(ids)}` : sql``}
  order by ${sql("name")} desc
`;
const found = await Promise.all([{}, { country: "IE" }, { country: "IE", name: "Ann" }, { ids: [1, 2] }, { ids: [] }].map(findCustomers));
assert.deepEqual(found.map((rows) => rows.length), [40, 10, 2, 2, 0]);

const reviews = [1, 2].map((stars) => ({ product_id: 1, stars, body: hostileText }));
const [review] = await sql`insert into reviews ${sql(reviews)} returning *`;
assert.equal(review.body, hostileText);
await sql`update reviews set ${sql({ stars: 3, body: "fine" })} where id = ${review.id}`;
await sql`
  update products set stock = (fresh.stock)::int
  from (values ${sql([[1, 10], [2, 20]])}) as fresh (id, stock)
  where products.id = (fresh.id)::int
`;
await sql`update customers set profile = profile || ${sql.json({ theme: "dark" })} where id = any(${sql.array([1, 2], 23)})`;

await sql.begin("isolation level serializable", async (tx) => {
  await tx`select set_config('shop.customer', ${"2"}, true)`;
  await assert.rejects(tx.savepoint((inner) => inner`delete from products where id = ${1}`), { code: "23503" });
  await tx`lock table categories in share row exclusive mode`;
});
await sql.begin((tx) => [tx`call restock(${1}, ${5})`, tx`select nextval('invoice_numbers')`]);

let rowCount = 0;
for await (const rows of sql`select * from order_items where unit_price >= ${0}`.cursor(250)) {
  rowCount += rows.length;
}
assert.equal(rowCount, 600);
assert.equal((await sql`select * from open_orders where total > ${1}`.describe()).columns.length, 3);
await sql`select 1; select 2;`.simple();

await new Promise((resolve, reject) => {
  sql.listen("news", resolve, () => sql.notify("news", hostileText).catch(reject)).catch(reject);
});
await sql.end();
