import { expect, test } from "vitest";
import { getBacklogAge } from "@/lib/features/intake/list-batches";
import { loadBatches } from "@/lib/features/intake/load-batches";
import { getBacklog } from "@/lib/queue/health";
import { newContext, newDatabase } from "../support/database";
import { fillLog, LARGE } from "../support/large-log";
import { edit, feed, item, merge, store } from "../support/notifications";
import { closeAndCountReads, explain } from "../support/rows-read";

const SIZE = 40_000;

test("step 1 and the backlog read a few rows, however large the tables are", async () => {
  const DATABASE_URL = await newDatabase();
  async function rowsReadAfter(work) {
    const context = await newContext({ DATABASE_URL });
    await work(context);
    return closeAndCountReads(context);
  }

  const before = await rowsReadAfter((context) => fillLog(context, { size: SIZE, perBatch: 1 }));
  const at = LARGE.start;
  const batch = [
    edit(1, at, "email", "hot@example.test"),
    item("contact.deletion", 2, at),
    merge(4, 3, at),
    item("contact.associationChange", undefined, at, {
      associationType: "CONTACT_TO_COMPANY",
      fromObjectId: 1,
      toObjectId: 5,
      associationRemoved: true,
    }),
  ];
  const after = await rowsReadAfter(async (context) => {
    await feed(context, batch, batch);
    await Promise.all([getBacklog(context), getBacklogAge(context)]);
  });

  expect(after - before).toBeGreaterThan(0);
  expect(after - before).toBeLessThan(300);
});

test("step 1's read of its list is not compiled, however costly the planner takes it to be", async () => {
  const context = await newContext({ DATABASE_URL: `${await newDatabase()}?options=-c%20jit_above_cost%3D0` });
  const id = await store(context, [edit(1, LARGE.start, "stage", "lead")]);
  const plans = await explain(context, (logged) => loadBatches(logged, [id]));
  expect(plans.filter(({ text }) => text.includes('"batches"')).map(({ JIT }) => JIT)).toEqual([undefined]);
});
