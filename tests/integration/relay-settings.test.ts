import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { migrate } from "@/db/migrate";
import { listAlerts, listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { findDeliveries } from "@/lib/features/relay/deliveries";
import { getDelivery } from "@/lib/features/relay/get-deliveries";
import { getEndpoint } from "@/lib/features/relay/get-endpoints";
import { rotateSecret, updateEndpoint } from "@/lib/features/relay/manage-endpoints";
import { testEndpoint } from "@/lib/features/relay/send";
import { signV3 } from "@/lib/hubspot/signature";
import { apiOf } from "../support/api";
import { edit, feed, item, T0 } from "../support/notifications";
import { ADMIN, addEndpoint, deliver, newReceiver, newRelayContext } from "../support/relay";
import { newReleasedDatabase, RELEASED } from "../support/released-database";
import { define } from "../support/tables";

const subjects = async ({ sql }) => (await sql`select subject from ratchet.audit_log order by id`.values()).flat();

function accepts(secret, { body, headers }) {
  try {
    return Boolean(new Webhook(secret).verify(body, headers));
  } catch {
    return false;
  }
}

test("an endpoint goes by its name in alerts, failures and timelines, and is mended by a test that passes", async () => {
  const context = await newRelayContext();
  const api = apiOf(context);
  const endpoint = await addEndpoint(context, { name: " The\n warehouse " }, () => 500);
  await feed(context, [edit(1, T0, "stage", "lead")]);
  await deliver(context);
  await testEndpoint(context, ADMIN, 1);
  expect(await api.get("/endpoints/1")).toMatchObject({ name: "The warehouse", health: "failing" });
  for (const path of ["/failures", "/failures/deliveries"]) {
    expect((await api.get(path)).items).toMatchObject([{ owner: "1", ownerName: "The warehouse" }]);
  }
  expect(await findDeliveries(context.db, [1_000_000])).toMatchObject([{ endpointName: "The warehouse" }]);

  endpoint.answer = () => 200;
  await testEndpoint(context, ADMIN, 1);
  expect(await getEndpoint(context, 1)).toMatchObject({ health: "healthy", failures: 0 });
  expect(await listOpenAlerts(context)).toEqual([]);
  expect((await listAlerts(context, { limit: 9 })).items.map(({ title }) => title)).toEqual([
    "Endpoint 1 (The warehouse) has recovered after 1 failure",
    "Endpoint 1 (The warehouse) failed",
  ]);
});

test("the audit log says what changed, and no secret", async () => {
  const context = await newRelayContext();
  const { call } = apiOf(context);
  await call("POST", "/endpoints", { name: "Old", url: "http://127.0.0.1:9/hush" });
  await define(context, "0-8", { hs_sku: "string" });
  await context.sql`update ratchet.definitions set label = 'SKU'`;
  const filter = { objectType: "line items", kind: "propertyChange", propertyName: "hs_sku", changeSource: "CRM_UI" };
  const changes = { name: "New", mode: "latest", maxBytes: 20_000, filter, authorization: "Bearer hush" };
  await call("PATCH", "/endpoints/1", { ...changes, url: "http://127.0.0.1:9/?hush" });
  await call("PATCH", "/endpoints/1", { name: null, authorization: null });
  await call("POST", "/endpoints/1/rotate");
  expect(await subjects(context)).toEqual([
    "Endpoint 1 (Old)",
    "Endpoint 1 (New); Name: Old → New; Mode: Every change → Only the latest; Largest body, in bytes: 90,000 → 20,000; Object types: Any → Line item; Kinds: Any → Property change; Properties: Any → SKU; Change sources: Any → CRM UI; the URL's path or query changed; Authorization header set",
    "Endpoint 1 (127.0.0.1:9); Name: New → None; Authorization header removed",
    "Endpoint 1 (127.0.0.1:9); 1 old secret goes on working",
  ]);
});

test("of two edits to one version, one is saved and the other refused", async () => {
  const context = await newRelayContext();
  const { call, get } = apiOf(context);
  await addEndpoint(context);
  const { version } = await get("/endpoints/1");
  const replies = await Promise.all(["a", "b"].map((name) => call("PATCH", "/endpoints/1", { name, version })));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect((await get("/endpoints/1")).name).toBe(replies[0].ok ? "a" : "b");
});

test("a listed property is sent beside a ticked kind, in any letter case, and `filters` is refused", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context, { filter: { propertyName: "Email, assignedTo", kind: "deletion" } });
  await feed(context, [
    edit(1, T0, "email", "a@example.test"),
    edit(1, T0, "phone", "1"),
    item("conversation.propertyChange", 2, T0 + 1, { propertyName: "assignedTo", propertyValue: "7" }),
    item("contact.creation", 3, T0 + 2),
    item("contact.deletion", 1, T0 + 3),
  ]);
  await deliver(context);
  const got = endpoint.accepted().map(({ propertyName, subscriptionType }) => propertyName ?? subscriptionType);
  expect(got).toEqual(["email", "assignedTo", "contact.deletion"]);

  const reply = await apiOf(context).call("POST", "/endpoints", { url: endpoint.url, filters: { portalId: 1 } });
  expect(await reply.json()).toMatchObject({ status: 400, detail: "filters is not a known field." });
});

test("each rotation keeps its own overlap, until a later one is told to end them", async () => {
  const context = await newRelayContext();
  const endpoint = await addEndpoint(context);
  const secrets = [endpoint.secret];
  async function rotate(rotation) {
    secrets.push((await rotateSecret(context, ADMIN, 1, rotation)).secret);
    await testEndpoint(context, ADMIN, 1);
    const { body, headers } = endpoint.requests.at(-1);
    const signed = { url: endpoint.url, body, timestamp: headers["x-hubspot-request-timestamp"] };
    return {
      standard: secrets.map((secret) => accepts(secret, { body, headers })),
      hubspot: secrets.findIndex((secret) => signV3(secret, signed) === headers["x-hubspot-signature-v3"]),
    };
  }
  await rotate({ overlapHours: 24 });
  expect(await rotate({ overlapHours: 1 })).toEqual({ standard: [true, true, true], hubspot: 0 });
  const { oldSecretsUntil, previousSecretUntil } = await getEndpoint(context, 1);
  const hours = [...oldSecretsUntil, previousSecretUntil].map((until) => Math.round((until - Date.now()) / 3_600_000));
  expect(hours).toEqual([1, 24, 24]);
  expect(await rotate({ overlapHours: 0 })).toEqual({ standard: [true, true, false, true], hubspot: 0 });
  const ended = await rotate({ overlapHours: 0, endEarlier: true });
  expect(ended).toEqual({ standard: [false, false, false, false, true], hubspot: 4 });

  for (let count = 0; count < 10; count++) await rotate({ overlapHours: 1 });
  await expect(rotate({ overlapHours: 1 })).rejects.toThrow("At most 10 old secrets");
});

test("a token in the URL is kept from support, even where the handler's reply quotes it", async () => {
  const context = await newRelayContext();
  const { url } = await newReceiver(({ path }) => [404, {}, `Cannot POST ${path}. Bad key hush/hush.`]);
  await addEndpoint(context, { url: `${url}/hush?key=hush%2Fhush` });
  await feed(context, [edit(1, T0, "stage", "lead")]);
  await deliver(context);
  expect((await getDelivery(context, 1)).attempts).toMatchObject([
    { reply: "Cannot POST [hidden]. Bad key [hidden]." },
  ]);
  expect((await getEndpoint(context, 1, { role: "support" })).url).toBe(url.replace("hook", "…"));
  expect((await apiOf(context).get("/endpoints")).items).toMatchObject([{ url: `${url}/hush?key=hush%2Fhush` }]);
});

test("what 0.1.0 stored keeps its filter's meaning and its overlap, and its replies lose the URL's token", async () => {
  const context = await newRelayContext({ DATABASE_URL: await newReleasedDatabase() });
  const receiver = await newReceiver();
  const attempts = [
    { at: "2026-09-21T14:00:00.000Z", ms: 1 },
    { at: "2026-09-21T14:00:01.000Z", ms: 1, detail: { reply: "No /hook/hush, and no key hush+hush." } },
  ];
  await context.sql`update ratchet.deliveries set attempts = ${JSON.stringify(attempts)}::jsonb`;
  await context.sql`
    update ratchet.endpoints set url = ${`${receiver.url}/hush?key=hush+hush`}, kinds = '{deletion}',
      property_names = '{email}', previous_secret = secret, previous_secret_until = now() + interval '1 hour'`;
  await context.sql`
    insert into ratchet.endpoints (id, url, format, mode, secret, portal_ids, object_types, kinds, property_names, change_sources)
    overriding system value
    select 2, 'http://127.0.0.1:9/', format, mode, secret, '{}', '{}', '{}', '{assignedTo}', '{}' from ratchet.endpoints`;
  await context.sql`insert into ratchet.turns (id) values (2)`;
  await migrate(context.db, "db");

  const { filter } = await getEndpoint(context, 1);
  expect((await updateEndpoint(context, ADMIN, 1, { filter })).filter).toMatchObject({
    kind: ["deletion"],
    propertyName: [],
  });
  expect((await getEndpoint(context, 2)).filter).toMatchObject({ kind: [], propertyName: ["assignedto"] });
  const [{ id }] = await context.sql`select id from ratchet.deliveries`;
  const replies = (await getDelivery(context, Number(id))).attempts.map(({ reply }) => reply);
  expect(replies).toEqual([undefined, "No [hidden], and no key [hidden]."]);
  await rotateSecret(context, ADMIN, 1, { overlapHours: 0 });
  await testEndpoint(context, ADMIN, 1);
  expect(accepts(RELEASED.endpointSecret, receiver.requests[0])).toBe(true);
});
