import { expect, test } from "vitest";
import { checkSignatures } from "@/cli/doctor/hubspot-checks";
import { listAlerts, listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { watch } from "@/lib/features/alerts/watch";
import { receiveWebhook } from "@/lib/features/intake/receive";
import { listRejections, recordRejection } from "@/lib/features/intake/rejections";
import { storeBatch } from "@/lib/features/intake/store-batch";
import { retentionChore } from "@/lib/features/retention/feature";
import { signedHeaders } from "@/lib/hubspot/signature";
import { newContext } from "../support/database";
import { drain, edit, feed, store, T0 } from "../support/notifications";

async function busyDays(context, ...daysAgo) {
  const now = Date.now();
  for (const days of daysAgo) {
    const id = await store(context, [edit(2, T0, "stage", `day ${days}`)]);
    await context.sql`update ratchet.batches set received_at = to_timestamp(${now / 1000 - days * 86_400}) where id = ${id}`;
  }
  await drain(context, "batches");
}

const CASES = {
  "signatures-rejected": {
    nearly: (context) => recordRejection(context, "unsigned", "https://example.test"),
    cause: (context) => recordRejection(context, "secret", "https://example.test"),
    mend: ({ sql }) => sql`update ratchet.rejections set rejected_at = rejected_at - interval '7 hours'`,
  },
  "backlog-old": {
    nearly: (context) => store(context, []),
    cause: ({ sql }) => sql`update ratchet.batches set received_at = received_at - interval '11 minutes'`,
    mend: (context) => drain(context, "batches"),
  },
  "traffic-silent": {
    nearly: (context) => busyDays(context, 2, 3, 4, 5, 6, 7),
    cause: (context) => busyDays(context, 8.5),
    mend: (context) => feed(context, [edit(1, T0, "stage", "lead")]),
  },
  "opt-outs-waiting": {
    nearly: (context) => feed(context, [edit(1, T0, "hs_email_optout", "true")]).then(() => drain(context, "runs")),
    cause: ({ sql }) => sql`update ratchet.address_lookups set waiting_since = now() - interval '2 hours'`,
    mend: (context) =>
      feed(context, [edit(1, T0 - 1, "email", "mira@example.test")]).then(() => drain(context, "runs")),
  },
};

test.each(Object.keys(CASES))("%s fires once for each episode, and not for a near miss", async (kind) => {
  const context = await newContext();
  const open = [];
  for (const step of Object.values(CASES[kind])) {
    await step(context);
    await watch(context);
    await watch(context);
    open.push((await listOpenAlerts(context)).map((alert) => alert.kind));
  }
  expect(open).toEqual([[], [kind], []]);
  expect((await listAlerts(context, { limit: 9 })).items).toHaveLength(1);
});

test.each([
  [
    "a reconcile's repair",
    (context) => feed(context, [edit(1, T0, "stage", "lead", { changeSource: "RATCHET_REPAIR" })]),
  ],
  ["pruning", (context) => retentionChore.run(context).then(() => retentionChore.run(context))],
])("a silent day is not hidden by %s", async (_, meanwhile) => {
  const context = await newContext({ RATCHET_RETENTION_DAYS: "2" });
  await busyDays(context, 2, 3, 4, 5, 6, 7, 8);
  await meanwhile(context);
  await watch(context);
  expect(await listOpenAlerts(context)).toMatchObject([{ kind: "traffic-silent" }]);
});

async function withWebhooks() {
  const context = await newContext({ RATCHET_PUBLIC_URL: "https://r.example.test" });
  const url = "https://r.example.test/api/webhooks/hubspot";
  function post(secret, appId = 13) {
    const body = JSON.stringify([edit(1, T0, "stage", "lead", { appId })]);
    return receiveWebhook(
      context,
      new Request(url, { method: "POST", body, headers: signedHeaders(secret, url, body) }),
    );
  }
  const state = async () => [(await listOpenAlerts(context)).length, (await checkSignatures(context)).status];
  return { context, post, state };
}

test("one app's good batches do not mend another's wrong secret", async () => {
  const { context, post, state } = await withWebhooks();
  for (const appId of [13, 14]) await expect(post("wrong", appId)).rejects.toThrow("refused");
  await post(context.settings.HUBSPOT_CLIENT_SECRET, 13);
  await expect
    .poll(() => listRejections(context, 9))
    .toMatchObject([
      { appId: "14", mended: false },
      { appId: "13", mended: true },
    ]);
  await watch(context);
  expect(await listOpenAlerts(context)).toMatchObject([{ advice: expect.stringContaining("HubSpot app 14.") }]);
  await post(context.settings.HUBSPOT_CLIENT_SECRET, 14);
  await expect.poll(state).toEqual([0, "ok"]);
});

test("a signed batch that is accepted mends a wrong secret at once, and relapses raise at most two alerts", async () => {
  const { context, post, state } = await withWebhooks();
  for (let round = 0; round < 4; round++) {
    await expect(post("wrong")).rejects.toThrow("refused");
    await storeBatch(context, "repair", new Headers(), Buffer.from("[]"));
    await watch(context);
    expect(await state()).toEqual([1, "warn"]);
    await post(context.settings.HUBSPOT_CLIENT_SECRET);
    await expect.poll(state).toEqual([0, "ok"]);
    await watch(context);
    expect(await state()).toEqual([0, "ok"]);
  }
  expect((await listAlerts(context, { limit: 9 })).items).toHaveLength(2);
});
