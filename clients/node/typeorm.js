// TypeORM: schema synchronisation, repositories and the query builder.
import assert from "node:assert/strict";
import { And, Any, ArrayContains, Between, Brackets, DataSource, EntitySchema, ILike, In, IsNull, LessThan, MoreThan, Not } from "typeorm";
import { databaseUrl, hostileText } from "./common.js";

/** @param {import("typeorm").EntitySchemaOptions<import("typeorm").ObjectLiteral>} options */
const entity = (options) => new EntitySchema(options);

const Team = entity({
  name: "team",
  columns: { id: { type: "uuid", primary: true, generated: "uuid" }, name: { type: "varchar", unique: true } },
  relations: { tickets: { type: "one-to-many", target: "ticket", inverseSide: "team", cascade: true } },
});

const Ticket = entity({
  name: "ticket",
  columns: {
    id: { type: "int", primary: true, generated: true },
    subject: { type: "text", comment: "In the customer's words" },
    state: { type: "enum", enum: ["open", "closed"], default: "open" },
    priority: { type: "int", default: 0 },
    labels: { type: "text", array: true, default: "{}" },
    version: { type: "int", version: true },
    openedAt: { type: "timestamptz", createDate: true },
    deletedAt: { type: "timestamptz", deleteDate: true, nullable: true },
  },
  relations: {
    team: { type: "many-to-one", target: "team", onDelete: "CASCADE" },
    related: { type: "many-to-many", target: "ticket", joinTable: { name: "links", inverseJoinColumn: { name: "otherId" } } },
  },
  indices: [{ columns: ["state", "priority"], where: '"deletedAt" IS NULL' }],
  checks: [{ expression: "priority >= 0" }],
});

const db = await new DataSource({ type: "postgres", url: databaseUrl, entities: [Team, Ticket], synchronize: true, cache: true }).initialize();
await db.synchronize(); // now it compares the catalog with the entities
await db.runMigrations();
const [teams, tickets] = [db.getRepository(Team), db.getRepository(Ticket)];
await teams.save({ name: "Front desk", tickets: [hostileText, "Can't log in", "Slow"].map((subject, priority) => ({ subject, priority, labels: ["web"] })) });
await teams.upsert([{ name: "Front desk" }, { name: "Billing" }], { conflictPaths: ["name"], skipUpdateIfNoValuesChanged: true });

// TypeORM writes 0=1 for an empty IN, and 1=1 for an empty group.
/** @type {[import("typeorm").FindManyOptions["where"], number][]} */
const filters = [
  [{ subject: hostileText }, 1],
  [{ id: In([]) }, 0],
  [{ id: Not(In([])), state: "open" }, 3],
  [[{ id: In([]) }, { priority: Between(1, 2) }], 2],
  [[{ subject: ILike("%can't%") }, { team: IsNull() }], 1],
  [{ priority: And(MoreThan(0), LessThan(9)), labels: ArrayContains(["web"]) }, 2],
  [{ team: { name: Any(["Front desk"]) } }, 3],
];
for (const [where, count] of filters) {
  const [rows, total] = await tickets.findAndCount({ where, relations: { team: true, related: true }, order: { priority: "DESC" }, take: 2 });
  assert.deepEqual([rows.length, total], [Math.min(count, 2), count]);
  assert.equal(await tickets.exists({ where }), count > 0);
}
await teams.find({ relations: { tickets: true }, relationLoadStrategy: "query", cache: 1000 });
const busy = await teams
  .createQueryBuilder("team")
  .comment("weekly report")
  .innerJoin("team.tickets", "ticket", "ticket.state IN (:...states)", { states: ["open"] })
  .select(["team.name", "COUNT(*) AS n"])
  .where(new Brackets(() => {}))
  .andWhere(new Brackets((q) => q.where("ticket.priority > :low", { low: 0 }).orWhere("ticket.subject = :subject", { subject: hostileText })))
  .groupBy("team.id")
  .getRawOne();
assert.equal(busy.n, "3");

await db.transaction("REPEATABLE READ", async (manager) => {
  await manager.findOneOrFail(Ticket, { where: { id: 1 }, lock: { mode: "pessimistic_write" } });
  await manager.save(Ticket, { id: 1, state: "closed", related: [{ id: 2 }] });
  await manager.increment(Ticket, { state: "open" }, "priority", 1);
  await manager.softDelete(Ticket, [2, 3]);
  await manager.delete(Team, { name: "Billing" });
});
assert.equal(await tickets.count(), 1);
await db.dropDatabase();
await db.destroy();
