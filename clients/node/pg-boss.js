// pg-boss, a job queue: install, work, schedule and maintain.
import assert from "node:assert/strict";
import PgBoss from "pg-boss";
import { databaseUrl, hostileText } from "./common.js";

const boss = new PgBoss({ connectionString: databaseUrl, monitorStateIntervalSeconds: 1 });
boss.on("error", assert.ifError);
const monitored = new Promise((resolve) => boss.once("monitor-states", resolve));
await boss.start();
await boss.createQueue("failed");
await boss.createQueue("mail", { name: "mail", policy: "standard", retryLimit: 1, deadLetter: "failed" });
await boss.updateQueue("mail", { name: "mail", retryDelay: 1 });

const id = await boss.send("mail", { subject: hostileText }, { priority: 2 });
assert.ok(id);
await boss.sendThrottled("mail", {}, {}, 60, "digest");
await boss.insert([{ name: "mail", data: {} }]);
const fetched = await boss.fetch("mail", { batchSize: 3, includeMetadata: true });
const [second, third] = fetched.filter((job) => job.id !== id);
await boss.complete("mail", id, { sent: true });
await boss.fail("mail", second.id, new Error("mailbox's full"));
await boss.cancel("mail", third.id);
await boss.resume("mail", third.id);
await boss.deleteJob("mail", third.id);
assert.deepEqual((await boss.getJobById("mail", id, { includeArchive: true }))?.data, { subject: hostileText });

await boss.schedule("mail", "0 3 * * *", {}, { tz: "Europe/Dublin" });
assert.equal((await boss.getSchedules()).length, 1);
await boss.unschedule("mail");
await boss.subscribe("signup", "mail");
await boss.publish("signup", { user: 1 });
await boss.getQueueSize("mail");
await boss.getQueues();
await boss.maintain();
await monitored;
await boss.purgeQueue("mail");
await boss.clearStorage();
await boss.deleteQueue("mail");
await boss.stop({ graceful: false });
