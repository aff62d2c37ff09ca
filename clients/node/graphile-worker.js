// Graphile Worker, a job queue whose logic lives in PL/pgSQL.
import assert from "node:assert/strict";
import { makeWorkerUtils, runOnce } from "graphile-worker";
import { databaseUrl, hostileText } from "./common.js";

const options = { connectionString: databaseUrl };
const queue = await makeWorkerUtils(options);
await queue.migrate();
await queue.addJob("greet", { name: hostileText }, { queueName: "serial", jobKey: "once" });
const failing = await queue.addJob("explode", {}, { maxAttempts: 2, flags: ["risky"] });
const later = await queue.addJob("greet", {}, { runAt: new Date(Date.now() + 3_600_000) });

/** @type {unknown[]} */
const greeted = [];
await runOnce({ ...options, concurrency: 2, noHandleSignals: true }, {
  greet: (payload) => void greeted.push(payload),
  explode: () => Promise.reject(new Error("it's meant to fail")),
});
assert.deepEqual(greeted, [{ name: hostileText }]);

await queue.rescheduleJobs([failing.id], { priority: 5 });
await queue.permanentlyFailJobs([failing.id], "given up");
assert.equal((await queue.completeJobs([later.id])).length, 1);
await queue.forceUnlockWorkers(["gone"]);
await queue.cleanup({ tasks: ["DELETE_PERMAFAILED_JOBS", "GC_JOB_QUEUES", "GC_TASK_IDENTIFIERS"] });
await queue.release();
