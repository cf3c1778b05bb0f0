import { expect, test } from "vitest";
import { ODD_REPLIES } from "@/cli/demo/fake-hubspot/server";
import { checkPortals } from "@/cli/doctor/portal-checks";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { watch } from "@/lib/features/alerts/watch";
import { withActivity } from "@/lib/features/portals/activity";
import { reviewPortals } from "@/lib/features/portals/feature";
import { getPortal } from "@/lib/features/portals/list-portals";
import { purgePortal } from "@/lib/features/purge/purge-portal";
import { verdictFor } from "@/lib/hubspot/faults";
import { hubspotFor, listConnectedPortals } from "@/lib/hubspot/gateway";
import { drain, edit, feed, PORTAL, T0 } from "../support/notifications";
import { A, B, withTwoPortals } from "../support/portals";
import { ADMIN } from "../support/syncs";
import { tablesHolding } from "../support/traces";
import { addContacts, inHubSpot, WRITABLE } from "../support/writes";

const TOKEN_ROUTE = /^\/oauth/;

const read = async (server, id = A) => (await hubspotFor(server, id)).listRecords("0-1", {});

async function alertsOf(server) {
  await reviewPortals(server);
  await watch(server);
  return (await listOpenAlerts(server)).map(({ kind }) => kind);
}

test("credentials of either kind are stored sealed, as pasted or clean, and audited", async () => {
  const { context, api, put, a, b, connect } = await withTwoPortals();
  await connect(a);
  expect((await put(B, { accessToken: ` Bearer ${b.staticToken}\n` })).status).toBe(200);
  await feed(context, [edit(1, T0, "email", "mira@example.test")]);

  expect((await api.get("/portals")).items).toMatchObject([
    { id: B, connection: "connected", credentials: "token" },
    { id: A, connection: "connected", credentials: "oauth" },
    { id: PORTAL, connection: "none" },
  ]);
  await Promise.all([read(context, A), read(context, B)]);
  for (const secret of [a.refreshToken, ...a.accessTokens, b.staticToken]) {
    expect(await tablesHolding(context, secret)).toEqual([]);
  }
  expect(await context.sql`select subject from ratchet.audit_log order by id`.values()).toEqual([
    [`Portal ${A}, by OAuth`],
    [`Portal ${B}, by a static token`],
  ]);
});

test("credentials that are refused, another portal's or an unlisted portal's change nothing", async () => {
  const { fake, context, put, a, b } = await withTwoPortals({ portals: [A] });
  for (const [id, body, words] of [
    [A, { accessToken: "unknown" }, "refuses that access token"],
    [A, { refreshToken: "unknown" }, "refuses that refresh token"],
    [A, { accessToken: b.staticToken }, `belongs to portal ${B}`],
    [A, { refreshToken: b.refreshToken }, `belongs to portal ${B}`],
    [B, { refreshToken: b.refreshToken }, "not among the config's portals"],
    [A, { accessToken: a.staticToken, refreshToken: a.refreshToken }, "either"],
    [A, {}, "either"],
  ]) {
    const response = await put(id, body);
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(words)]);
  }
  fake.replyWith(ODD_REPLIES.badGateway, TOKEN_ROUTE);
  expect((await put(A, { refreshToken: a.refreshToken })).status).toBe(503);
  expect(await tablesHolding(context, "5000000")).toEqual([]);
});

test("a token is renewed once for all servers: before it expires, when it has, and after a 401", async () => {
  const { context, a, connect, serverWith, age } = await withTwoPortals();
  await connect(a);
  const servers = [context, await serverWith()];
  for (const end of [() => age("renew_at"), () => age("expires_at"), () => a.accessTokens.clear()]) {
    const before = a.grants;
    await end();
    await Promise.all([...servers, ...servers, ...servers].map((server) => read(server)));
    expect(a.grants - before).toBe(1);
  }
});

test("the renewal of a server that died is taken over", async () => {
  const { context, a, connect, age } = await withTwoPortals();
  await connect(a);
  await age("expires_at");
  await context.sql`update ratchet.portal_credentials set renewing_until = now() + interval '0.3 s'`;
  await read(context);
  expect(a.grants).toBe(2);
});

test("an outage, a wrong client secret and another RATCHET_SECRET are each named, and disconnect nothing", async () => {
  const { fake, context, a, connect, serverWith, age } = await withTwoPortals();
  await connect(a);
  await age("renew_at");
  fake.replyWith(ODD_REPLIES.badGateway, TOKEN_ROUTE);
  await read(context);
  await age("expires_at");
  await expect(read(context)).rejects.toThrow("failed to renew");
  expect(await alertsOf(context)).toEqual([]);

  await age("renewing_until");
  const mistyped = await serverWith({ HUBSPOT_CLIENT_SECRET: "mistyped" });
  expect(await read(mistyped).catch(verdictFor)).toMatchObject({
    outcome: "waiting",
    note: expect.stringContaining("HUBSPOT_CLIENT_SECRET"),
  });
  expect(await alertsOf(mistyped)).toEqual(["token-refused"]);

  await age("renewing_until");
  await read(context);
  const rekeyed = await serverWith({ RATCHET_SECRET: "another-secret-0123456789abcdef0123456789" });
  await expect(read(rekeyed)).rejects.toThrow("RATCHET_SECRET");
  expect(await alertsOf(rekeyed)).toEqual(["secret-changed"]);
  expect(await getPortal(rekeyed, A)).toMatchObject({
    connection: "connected",
    fault: expect.stringContaining("RATCHET_SECRET"),
  });
  expect(await alertsOf(context)).toEqual([]);
});

test.each(["refreshToken", "accessToken"])(
  "a dead %s raises one alert, and work waits for new credentials and then goes on at once",
  async (kind) => {
    const { context, api, put, a, b, connect } = await withTwoPortals();
    const credentials = { [kind]: kind === "accessToken" ? a.staticToken : a.refreshToken };
    await put(A, credentials);
    await connect(b);
    const { id } = a.portal.create("0-1", { email: "mira@example.test" });
    await api.call("POST", `/portals/${A}/syncs`, { kind: "backfill", objectType: "contact", properties: ["email"] });
    a.uninstalled = true;
    await feed(context, [edit(id, Date.now(), "hs_email_optout", "true", { portalId: Number(A) })]);
    await context.sql`update ratchet.address_lookups set due_at = now()`;
    await drain(context, "runs", "addresses", "syncs");
    const work = () =>
      context.sql`
      select status, failures from ratchet.syncs union all select status, failures from ratchet.address_lookups`.values();
    expect(await work()).toEqual([
      ["pending", 0],
      ["pending", 0],
    ]);
    expect(await listConnectedPortals(context)).toEqual([B]);
    await alertsOf(context);
    expect(await alertsOf(context)).toEqual(["portal-disconnected"]);
    expect(await context.sql`select from ratchet.alerts`).toHaveLength(1);
    expect(await checkPortals(context)).toMatchObject({
      status: "FAIL",
      message: expect.stringContaining(`${A}: Disconnected`),
    });

    a.uninstalled = false;
    await put(A, credentials);
    expect(await listOpenAlerts(context)).toEqual([]);
    await drain(context, "addresses", "syncs");
    expect(await work()).toEqual([["done", 0]]);
    expect(await context.sql`select may_email(${A}::bigint, 'mira@example.test')`.values()).toEqual([[false]]);
  },
);

test("a deleted portal is disconnected, and any other refusal of a token is named", async () => {
  const { fake, context, a, put, connect, age } = await withTwoPortals();
  fake.replyWith({ status: 400, body: { status: "BAD_SCOPES" } }, TOKEN_ROUTE);
  expect(await (await put(A, { refreshToken: a.refreshToken })).text()).toContain("BAD_SCOPES");
  for (const status of [400, 403]) {
    await connect(a);
    await age("expires_at");
    fake.replyWith({ status, body: { status: "BAD_HUB", error: "access_denied" } }, TOKEN_ROUTE);
    await expect(read(context)).rejects.toThrow("is disconnected");
  }
});

test("a disconnected portal's write waits, and goes at once with new credentials", async () => {
  const { context, api, a, connect } = await withTwoPortals({ objects: WRITABLE });
  const [contact] = addContacts(a.portal, 1);
  await connect(a);
  a.uninstalled = true;
  await api.call("PATCH", `/portals/${A}/records/contact/${contact.id}`, { properties: { plan: "pro" } });
  await drain(context, "writes");
  expect(await api.get("/writes/1")).toMatchObject({
    status: "pending",
    error: expect.stringContaining("disconnected"),
  });

  a.uninstalled = false;
  await connect(a);
  await drain(context, "writes");
  expect([(await api.get("/writes/1")).status, inHubSpot(contact)]).toEqual(["done", "pro"]);
});

test("a purged portal takes credentials only once its purge is done, from the setting too", async () => {
  const { context, put, a, b, connect, serverWith } = await withTwoPortals();
  await Promise.all([connect(a), connect(b)]);
  for (const id of [A, B]) await purgePortal(context, ADMIN, id);
  expect(await hubspotFor(context, A)).toBeUndefined();
  expect((await put(A, { refreshToken: a.refreshToken })).status).toBe(409);
  expect(await withActivity(context.db, [await getPortal(context, A)])).toMatchObject([{ isPurging: true }]);

  await context.sql`update ratchet.purges set status = 'done'`;
  await connect(a);
  const withToken = await serverWith({ HUBSPOT_ACCESS_TOKEN: b.staticToken });
  await listConnectedPortals(withToken);
  await reviewPortals(withToken);
  for (const id of [A, B])
    expect(await getPortal(withToken, id)).toMatchObject({ connection: "connected", purgedAt: null });
});

test("of a stored token and the setting, the one that works is used", async () => {
  const { context, a, connect, serverWith } = await withTwoPortals();
  const withToken = await serverWith({ HUBSPOT_ACCESS_TOKEN: a.staticToken });
  await read(withToken);
  await connect(a);
  expect((await getPortal(withToken, A)).credentials).toBe("oauth");
  await context.sql`update ratchet.portal_credentials set disconnected_at = now()`;
  await read(withToken);
  expect(await alertsOf(withToken)).toEqual([]);
});
