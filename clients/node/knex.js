// Knex: its migrator, schema builder and query builder.
import assert from "node:assert/strict";
import knex from "knex";
import { databaseUrl, hostileText } from "./common.js";

/** @typedef {import("knex").Knex} Knex */

const wishlists = {
  /** @param {Knex} tx */
  async up(tx) {
    await tx.schema.createTable("wishlists", (table) => {
      table.increments();
      table.integer("customer_id").notNullable().references("customers.id").onDelete("CASCADE");
      table.string("title", 80).defaultTo("Ann's list").comment("Shown to friends");
      table.enu("privacy", ["public", "private"]);
      table.uuid("token").defaultTo(tx.fn.uuid());
      table.timestamps(true, true);
      table.unique(["customer_id", "title"]);
    });
    await tx.schema.alterTable("wishlists", (table) => {
      table.text("title").alter();
      table.renameColumn("token", "share_token");
      table.index(["privacy"], "public_lists", { predicate: tx.whereNotNull("privacy") });
    });
  },
  /** @param {Knex} tx */
  down: (tx) => tx.schema.dropTableIfExists("wishlists"),
};

const db = knex({
  client: "pg",
  connection: databaseUrl,
  searchPath: ["public", "audit"],
  migrations: {
    migrationSource: { getMigrations: async () => ["wishlists"], getMigrationName: String, getMigration: async () => wishlists },
  },
});
await db.migrate.latest();
assert.ok(await db.schema.hasColumn("wishlists", "share_token"));
await db("products").columnInfo();

// Knex writes 1 = 0 for an empty IN or false, and 1 = 1 for an empty NOT IN or true.
/** @type {[import("knex").Knex.QueryBuilder, number][]} */
const queries = [
  [db("customers").where({ country: "IE", active: true }), 8],
  [db("customers").whereIn("id", []), 0],
  [db("customers").whereNotIn("id", []).andWhere("country", "FR"), 10],
  [db("customers").where("id", 1).orWhereIn("id", []), 1],
  [db("customers").whereRaw("1 = 1").whereILike("name", "%o'brien%").orderBy("name", "desc", "last"), 8],
  [db("customers").where((q) => q.where("name", hostileText).orWhereNull("referrer_id")).whereNot("id", 2), 2],
  [db("customers").whereNotExists(db("orders").select(1).where("customer_id", db.ref("customers.id"))), 5],
  [db("customers").whereJsonSupersetOf("profile", { tier: 0 }).jsonExtract("profile", "$.languages[0]", "language"), 13],
  [db("products").whereBetween("price", [5, 10]).orWhereIn(["sku", "stock"], [["SKU-1", 3]]), 4],
  [db("products as p").leftJoin("reviews as r", (on) => on.on("r.product_id", "p.id").andOnVal("r.stars", ">", 4)).whereNull("r.id").select("p.id"), 24],
  [db("products as p").join("categories as c", (on) => on.on("c.id", "p.category_id").orOnIn("c.id", [])).select("c.title"), 30],
  [db("orders").select("status").sum({ revenue: "total" }).groupBy("status").havingRaw("count(*) > ?", [1]), 4],
  [db("orders").select("id").rowNumber("n", "placed_at", "customer_id").comment("dashboard").limit(5).offset(5), 5],
  [db.with("recent", db("orders").where("placed_at", ">", new Date(0))).from("recent").distinctOn("customer_id"), 35],
  [db("customers").select("name").where("id", "<", 3).union((q) => q.select("title").from("categories")), 7],
];
for (const [query, count] of queries) {
  assert.equal((await query.clone()).length, count, query.toString());
  assert.equal((await db.raw(query.toString())).rowCount, count); // the same, with its values inlined
}

await db.transaction(async (tx) => {
  await tx("wishlists").insert([{ customer_id: 1, title: hostileText }, { customer_id: 2 }]).onConflict(["customer_id", "title"]).merge();
  await tx.transaction((inner) => inner("products").where("id", 1).increment("stock", 2).returning("*"));
  await tx("orders").where("status", "new").forUpdate().skipLocked().first();
  assert.equal(await tx("wishlists").whereIn("customer_id", tx("customers").select("id").where("country", "FR")).del(), 1);
  await tx("wishlists").truncate();
});
await db.migrate.rollback();
await db.destroy();
