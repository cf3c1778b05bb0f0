import { expect, inject, onTestFinished, test } from "vitest";
import { checkClock, checkToken } from "@/cli/doctor/hubspot-checks";
import { tryProcessor } from "@/cli/testing";
import { parseConfig } from "@/lib/config/parse-config";
import { findProblems } from "@/lib/features/definitions/problems";
import { getBacklog } from "@/lib/queue/health";
import { startLocalDriver } from "@/lib/queue/local-driver";
import { apiOf } from "../support/api";
import { drain, PORTAL } from "../support/notifications";
import { allRuns, anyEdit } from "../support/processors";
import { newRoleName, runAs } from "../support/roles";
import { eventually } from "../support/wait";
import { inHubSpot, newWritingPortal } from "../support/writes";

const SPELLINGS = [
  ["seats", 12.5, "12.5"],
  ["seats", " 1e3 ", "1000"],
  ["trial", true, "true"],
  ["trial", "FALSE", "false"],
  ["renews", "2026-03-01", "2026-03-01"],
  ["renews", "2026-03-01T00:00:00+09:00", "2026-03-01"],
  ["renews", Date.UTC(2026, 2, 1), "2026-03-01"],
  ["seen", "2026-03-01 10:30:00.5+01", "2026-03-01T09:30:00.500Z"],
  ["tags", ["b", "a"], "b;a"],
  ["tags", [], null],
  ["note", 12345, "12345"],
  ["note", " it's ", " it's "],
  ["note", null, null],
  ["seats", "", null],
];

const REFUSALS = [
  [{ email: "a@example.test" }, '"email" is not writable'],
  [{ score: 1 }, '"score" is read-only'],
  [{ ssn: "1" }, '"ssn" is sensitive'],
  [{ note: "fine", seats: "many" }, '"seats" must be a number'],
  [{ trial: "yes" }, '"trial" must be true or false'],
  [{ renews: "2026-02-30" }, '"renews" must be a date'],
  [{ renews: "2026-03-01T23:00:00Z" }, '"renews" must be a date'],
  [{ seen: "2026-03-01T10:00:00" }, '"seen" must be a time with its zone'],
  [{ seen: 1_772_000_000 }, '"seen" must be a time'],
  [{ tags: ["a;b"] }, '"tags" must be a list'],
  [{ plan: ["pro"] }, '"plan" must be one option'],
  [{ note: { a: 1 } }, '"note" must be text'],
  [{ note: "x".repeat(65_537) }, '"note" must be at most 65,536'],
  [{}, "at least one property"],
];

test("SQL and the API spell values alike, and refuse the same ones by name", async () => {
  const { context, contacts, get } = await newWritingPortal(1);
  const [{ id }] = contacts;
  const { call } = apiOf(context);
  const patch = (properties) => call("PATCH", `/portals/${PORTAL}/records/contact/${id}`, { properties });
  const inSql = (properties) =>
    context.sql`select hubspot.write(${PORTAL}, ' Contacts', ${id}, ${JSON.stringify(properties)}::text::jsonb) as id`;

  for (const [properties, message] of REFUSALS) {
    const reply = await patch(properties);
    expect([reply.status, (await reply.json()).detail]).toEqual([400, expect.stringContaining(message)]);
    await expect(inSql(properties)).rejects.toThrow(message);
  }
  expect((await getBacklog(context)).writes).toBe(0);

  for (const [name, given, value] of SPELLINGS) {
    const reply = await patch({ [name]: given });
    expect(reply.status).toBe(202);
    for (const queued of [await reply.json(), ...(await inSql({ [name]: given }))]) {
      expect((await get(queued.id)).properties).toEqual([{ name, value, status: "pending" }]);
    }
  }
  expect(await (await call("GET", "/writes/1")).json()).toEqual({ id: "1", status: "pending", error: null });
  expect((await call("GET", "/writes/999")).status).toBe(404);
  expect((await call("PATCH", "/portals/5/records/contact/1", { properties: { note: "a" } })).status).toBe(404);
  await expect(context.sql`select hubspot.write(${PORTAL}, 'deal', 1, '{"note": "a"}')`).rejects.toThrow("'deal'");
});

test("hubspot.write needs a grant, commits with its caller, and is noticed with no wake-up", async () => {
  const { context, contacts, get } = await newWritingPortal(1);
  const role = newRoleName();
  const query = (plan) => `select hubspot.write(${PORTAL}, '0-1', ${contacts[0].id}, '{"plan": "${plan}"}') as id`;
  await context.sql.unsafe(`create role ${role}; grant usage on schema hubspot to ${role}`);
  await expect(runAs(context, role, query("pro"))).rejects.toThrow("permission denied for function write");
  await context.sql.unsafe(`grant execute on function hubspot.write to ${role}`);
  const jobs = context.jobs.filter(({ queue }) => queue.name === "writes");
  onTestFinished(startLocalDriver(context, jobs).stop);

  await expect(runAs(context, role, `${query("team")}; select 1 / 0`)).rejects.toThrow("division");
  const [{ id }] = await runAs(context, role, query("pro"));

  await eventually(async () => (await get(id)).status === "done");
  expect(await get(id)).toMatchObject({ source: "sql", askedBy: role });
  expect(contacts[0].history.get("plan").map(({ value }) => value)).toEqual(["pro", "free"]);
  expect(jobs[0].pollMs(context)).toBe(1000);
  expect(jobs[0].pollMs({ config: parseConfig({}) })).toBeUndefined();
});

test("a run's write commits with it, takes values in their own types, and is refused as the others are", async () => {
  const values = {
    good: { renews: new Date("2026-03-01"), seats: 5n, tags: ["a"], trial: false, plan: undefined },
    nan: { seats: Number.NaN },
    invalid: { renews: new Date("soon") },
    throws: { seats: 1 },
  };
  const processor = anyEdit({
    appliesTo: ({ propertyName }) => propertyName === "note",
    async process({ runs }) {
      for (const { notification, write } of runs) {
        await write("contact", notification.objectId, values[notification.propertyValue]);
        if (notification.propertyValue === "throws") throw new Error("After the write");
      }
    },
  });
  const { context, portal, contacts, deliver, send, mirrored } = await newWritingPortal(4, { processors: [processor] });
  for (const [index, note] of Object.keys(values).entries()) portal.edit(contacts[index], { note });
  await deliver();
  await drain(context, "runs");
  await send();

  expect((await allRuns(context)).map(({ attempts }) => attempts[0].error?.message)).toEqual([
    undefined,
    '"seats" must be a number.',
    expect.stringContaining('"renews" must be a date'),
    "After the write",
  ]);
  expect(contacts.map((contact) => inHubSpot(contact, "seats"))).toEqual(["5", undefined, undefined, undefined]);
  expect(await mirrored(contacts[0], "renews")).toBe(String(Date.UTC(2026, 2, 1)));
  expect(await context.sql`select source, asked_by from ratchet.writes`).toEqual([
    { source: "processor", asked_by: "any-edit" },
  ]);
});

test("tryProcessor shows what was written, and goes by `writable` if it is given `objects`", async () => {
  const processor = anyEdit({ process: async ({ runs }) => void (await runs[0].write("company", 9, { paid: true })) });
  const edit = { subscriptionType: "deal.propertyChange", objectId: 7, propertyName: "stage", propertyValue: "won" };
  const trial = { notifications: [edit], serverUrl: `${inject("clusterUrl")}postgres` };

  const open = await tryProcessor(processor, trial);
  const strict = await tryProcessor(processor, { ...trial, objects: { company: { properties: ["paid"] } } });

  expect(open.writes).toEqual([{ objectType: "company", objectId: "9", properties: { paid: "true" } }]);
  expect([strict.writes, strict.outcomes]).toEqual([[], [expect.stringContaining('"paid" is not writable')]]);
});

test("the config may not make an opt-out writable, and a read-only property is reported", async () => {
  const objects = { contact: { properties: "all", writable: ["hs_email_optout_7"] } };
  expect(() => parseConfig({ objects })).toThrow("objects.contact.writable: must not list");

  const { context } = await newWritingPortal(1);
  expect(await findProblems(context)).toContainEqual(
    expect.objectContaining({ kind: "read-only", message: expect.stringContaining('"score"') }),
  );
});

test("doctor names the scopes for writes, and minds a few seconds' skew only if something is writable", async () => {
  const { context, fake } = await newWritingPortal(1, { writeOptOuts: true });
  const said = async (check, given = context) => JSON.stringify(await check(given));
  expect(await said(checkToken)).toContain("crm.objects.contacts.write, communication_preferences.read_write");
  expect(await said(checkClock)).toContain("It agrees");

  fake.intercept = () => ({ status: 404, headers: { date: new Date(Date.now() + 10_000).toUTCString() } });

  expect(await said(checkClock)).toContain("off HubSpot's");
  expect(await said(checkClock, { ...context, config: parseConfig({}) })).toContain("It agrees");
});
