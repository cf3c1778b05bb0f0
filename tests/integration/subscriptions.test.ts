import { expect, test } from "vitest";
import { ODD_REPLIES } from "@/cli/demo/fake-hubspot/server";
import { checkDefinitions, checkSignatures, checkSubscriptions, checkToken } from "@/cli/doctor/hubspot-checks";
import { checkPublicUrl } from "@/cli/doctor/server-checks";
import { defineProcessor } from "@/lib/config/processor";
import { readDefinitionsNow } from "@/lib/features/definitions/job";
import { hsmetaOf } from "@/lib/features/subscriptions/forms";
import { leftOutInWords, planSubscriptions } from "@/lib/features/subscriptions/subscriptions";
import { newContext } from "../support/database";
import { newHubSpot } from "../support/hubspot";
import { edit, feed, item, PORTAL, T0 } from "../support/notifications";

const [CONTACT, DEAL] = ["0-1", "0-3"];
const namesOf = ({ subscriptions }, type) =>
  subscriptions.filter(({ objectType }) => objectType === type).map(({ kind, propertyName }) => propertyName ?? kind);
const found = (status, pattern) => ({ status, message: expect.stringMatching(pattern) });

async function setUp(config, environment = {}) {
  const fake = await newHubSpot();
  return { fake, portal: fake.portal, context: await newContext({ ...fake.environment, ...environment }, config) };
}

test("the config drives the list, which has nothing that HubSpot would refuse", async () => {
  const { portal, context } = await setUp({
    objects: {
      contact: { properties: "all" },
      deal: { properties: ["amount", "amuont", "tax_number", "age", "hs_lastmodifieddate"], links: ["company"] },
      "2-1": { properties: ["plate"] },
    },
  });
  expect((await planSubscriptions(context)).unlisted).toEqual([CONTACT]);
  portal.define(CONTACT, ["city"]);
  portal.define(DEAL, ["amount", "tax_number", "age", "hs_lastmodifieddate", "undeclared"]);
  portal.traits.set("tax_number", { dataSensitivity: "sensitive" }).set("age", { calculated: true });
  await readDefinitionsNow(context);

  const plan = await planSubscriptions(context);
  expect(namesOf(plan, DEAL)).toEqual(["associationChange", "creation", "deletion", "merge", "amount", "restore"]);
  expect(namesOf(plan, CONTACT)).toContain("city");
  expect(namesOf(plan, "0-2")).toContain("deletion");
  expect([namesOf(plan, "2-1"), plan.unlisted]).toEqual([[], []]);
  expect(plan.leftOut).toEqual([
    { objectType: DEAL, reason: "calculated", declared: true, names: ["age", "hs_lastmodifieddate"] },
  ]);
});

test("past 1,000, those of processors and opt-outs stay, and every other is said to be polled", async () => {
  const subscriptions = [{ objectType: "deal", kind: "propertyChange", propertyName: "hs_z1" }];
  const { portal, context } = await setUp({
    objects: { contact: { properties: "all" }, deal: { properties: "all", history: ["hs_z2"] } },
    processors: [defineProcessor({ name: "late", description: "", subscriptions, process: async () => {} })],
  });
  const many = Array.from({ length: 700 }, (_, n) => `p${n}`);
  portal.define(CONTACT, [...many, "hs_email_optout_9", "hs_z3"]);
  portal.define(DEAL, [...many, "hs_z1", "hs_z2", "hs_a"]);
  portal.emailTypes.push({ id: "9", name: "Offers" });
  await feed(context, [edit(1, T0, "hs_z3", "x")]);
  await readDefinitionsNow(context);

  const plan = await planSubscriptions(context);
  expect(plan.subscriptions).toHaveLength(1000);
  expect(namesOf(plan, CONTACT)).toEqual(
    expect.arrayContaining(["email", "hs_email_optout_9", "privacyDeletion", "hs_z3"]),
  );
  expect(namesOf(plan, DEAL)).toEqual(expect.arrayContaining(["hs_z1", "hs_z2", "deletion"]));
  const polled = plan.leftOut.find(({ objectType }) => objectType === DEAL);
  expect([...polled.names, ...namesOf(plan, DEAL)]).toEqual(expect.arrayContaining([...many, "hs_a"]));
  expect(polled.names).toContain("hs_a");
  expect(leftOutInWords(polled)).toMatch(/^2\d\d deal properties are past HubSpot's limit of 1,000 .* Polled instead/);
  expect(await checkSubscriptions(context)).toEqual(found("warn", /hs_z1[\s\S]*and 969 more[\s\S]*Polled instead/));
});

test("a flag that only the definitions name is an opt-out's subscription too", async () => {
  const { portal, context } = await setUp({ objects: { contact: { properties: "all" } } });
  portal.missingScopes.add("communication_preferences.read");
  portal.define(CONTACT, ["hs_email_optout_77", "business_unit_optout_5", "optout_reason"]);
  await readDefinitionsNow(context);
  const { subscriptions } = await planSubscriptions(context);
  const ofOptOuts = subscriptions.filter(({ neededBy }) => neededBy.includes("email-opt-out"));
  expect(ofOptOuts.map(({ propertyName }) => propertyName)).toEqual([
    "business_unit_optout_5",
    "email",
    "hs_email_optout",
    "hs_email_optout_77",
  ]);
});

test("doctor asks for the config's scopes, and names what HubSpot does not have", async () => {
  const objects = { ticket: { properties: ["subjet"], links: ["company"] }, "2-1": { properties: "all" } };
  const scopes = /tickets\s+crm.objects.companies.read\s+crm.objects.custom.read\s+crm.objects.owners.read/;
  expect(await checkToken(await newContext({}, { objects }))).toEqual(found("warn", scopes));

  const { fake, portal, context } = await setUp({ objects });
  portal.define("0-5", ["subject"]);
  expect(await checkToken(context)).toEqual(found("ok", /can read: contact, company, ticket\./));
  expect(await checkDefinitions(context)).toEqual(found("FAIL", /type 2-1[\s\S]*"subjet".*"subject"/));
  fake.replyWith({ status: 403 }, /objects.*0-5/);
  expect(await checkToken(context)).toEqual(found("FAIL", /scope tickets/));
});

test("with a token and no public URL, doctor says that the mirror is polled only if it is", async () => {
  const generated = { HUBSPOT_CLIENT_SECRET: "generated-0123456789" };
  const { fake, context } = await setUp({ objects: { deal: { properties: "all" } } }, generated);
  fake.portal.missingScopes.add("crm.objects.deals.read");
  await checkDefinitions(context);
  expect(await checkPublicUrl(context)).toEqual(found("warn", /Nothing is polled yet/));
  fake.portal.missingScopes.clear();
  await checkDefinitions(context);
  expect(await checkPublicUrl(context)).toEqual(found("ok", /mirror is polled.* Webhooks, the second step/));
  expect([(await checkSignatures(context)).status, (await checkSubscriptions(context)).status]).toEqual(["ok", "ok"]);

  const undeclared = { ...context, config: { ...context.config, objects: [] } };
  expect(await checkPublicUrl(undeclared)).toEqual(found("warn", /Nothing is polled.*ratchet init/));
  fake.replyWith(ODD_REPLIES.refusedToken, /./, 100);
  await checkToken(context);
  expect(await checkPublicUrl(context)).toEqual(found("warn", /Nothing is polled.*refuses/));
});

test("subscriptions come from the processors and from what has arrived", async () => {
  const context = await newContext();
  const note = { objectTypeId: "0-46", propertyName: "hs_note_body", propertyValue: "x" };
  await feed(context, [edit(1, T0, "email", "a@example.test"), item("object.propertyChange", 1, T0, note)]);
  const { subscriptions: list } = await planSubscriptions(context, PORTAL);

  const of = (name) => list.find(({ propertyName }) => propertyName === name);
  expect(of("hs_email_optout_44467216")).toMatchObject({ neededBy: ["newsletter-opt-out"], lastSeenAt: null });
  expect(of("email").neededBy).toEqual(["newsletter-opt-out", "email-opt-out", "mirror"]);
  expect(of("email").lastSeenAt).toBeInstanceOf(Date);
  expect((await planSubscriptions(context, "5")).subscriptions.filter(({ lastSeenAt }) => lastSeenAt)).toEqual([]);

  const { settings, subscriptions } = JSON.parse(hsmetaOf(list, "https://ratchet.example.test/hook")).config;
  expect(settings.targetUrl).toBe("https://ratchet.example.test/hook");
  expect(subscriptions.hubEvents).toEqual([{ subscriptionType: "contact.privacyDeletion", active: true }]);
  expect(subscriptions.legacyCrmObjects).toContainEqual({ subscriptionType: "contact.merge", active: true });
  expect(subscriptions.crmObjects).toContainEqual({
    subscriptionType: "object.deletion",
    objectType: "note",
    active: true,
  });
});
