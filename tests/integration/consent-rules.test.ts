import { sql } from "drizzle-orm";
import { describe, expect, test } from "vitest";
import { addLifts, addressListSchema } from "@/lib/features/consent/address-words";
import { recordNewsletterTypes } from "@/lib/features/consent/email-types";
import { getConsent, optedOutAt } from "@/lib/features/consent/get-consent";
import { readDefinitionsNow } from "@/lib/features/definitions/job";
import { exportPerson } from "@/lib/features/privacy/export-person";
import { requestErasure } from "@/lib/features/privacy/request-erasure";
import { planSubscriptions } from "@/lib/features/subscriptions/subscriptions";
import { listAuditEntries } from "@/lib/platform/audit";
import { transact } from "@/lib/platform/platform";
import { lockMirror } from "@/lib/store/locks";
import { apiOf } from "../support/api";
import { ALL, address, at, emailOf, mayEmail, merge, NEWSLETTER, optedOut, optOut, say } from "../support/consent";
import { newContext } from "../support/database";
import { newHubSpot } from "../support/hubspot";
import { drain, edit, feed, item, PORTAL, T0 } from "../support/notifications";
import { ADMIN } from "../support/relay";
import { tablesHolding } from "../support/traces";

const deleted = (id) => item("contact.deletion", id, at(2));
const lift = (context, names, emailType) => addLifts(context, ADMIN, PORTAL, { emails: names.map(emailOf), emailType });

// No processor runs in these: step 1 alone must give the answer.
test.each([
  [
    "an opt-out from before the first address belongs to it",
    [say(1, T0, "true"), address(1, T0 + 1, "a"), deleted(1)],
    { a: false },
  ],
  ["so does a lift", [say(1, at(0), "true"), say(1, at(1), ""), address(1, at(9), "a")], { a: true }],
  [
    "a standing opt-out follows each address change",
    [...optedOut(1, "a"), address(1, at(2), "b"), address(1, at(3), "c"), deleted(1)],
    { a: false, b: false, c: false },
  ],
  ["a lifted one does not", [...optedOut(1, "a"), say(1, at(2), ""), address(1, at(3), "b")], { a: true, b: true }],
  ["merging lifts nothing", [...optedOut(1, "a"), address(2, at(0), "b"), merge(at(2), 2, 1)], { a: false, b: true }],
  [
    "a true flag beats another contact's lift",
    [...optedOut(1, "a"), address(2, at(0), "a"), say(2, at(5), "false")],
    { a: false },
  ],
  [
    "but not once its contact is deleted",
    [...optedOut(1, "a"), deleted(1), address(2, at(0), "a"), say(2, at(5), "false")],
    { a: true },
  ],
  [
    "a lift five seconds before a change is not for the old address",
    [...optedOut(1, "a"), say(1, at(2), "false"), address(1, at(2) + 5000, "b")],
    { a: false, b: true },
  ],
  [
    "an earlier one is",
    [...optedOut(1, "a"), say(1, at(2), "false"), address(1, at(2) + 5001, "b")],
    { a: true, b: true },
  ],
  [
    "and it is only a blank for the new one",
    [...optedOut(2, "b"), deleted(2), ...optedOut(1, "a"), say(1, at(3), "false"), address(1, at(3) + 1, "b")],
    { a: false, b: false },
  ],
  [
    "a change of letter case is no change",
    [...optedOut(1, "a"), say(1, at(2), ""), address(1, at(2) + 1, "A")],
    { a: true },
  ],
  [
    "another contact's blank lifts nothing",
    [...optedOut(1, "a"), deleted(1), address(2, at(3), "a"), say(2, at(4), "")],
    { a: false },
  ],
  [
    "not even if it has carried an opt-out there",
    [...optedOut(1, "a"), deleted(1), ...optedOut(2, "b"), address(2, at(3), "a"), say(2, at(4), "")],
    { a: false, b: false },
  ],
  [
    "a merged contact's blank does",
    [...optedOut(1, "a"), address(2, at(0), "a"), merge(at(2), 2, 1), say(2, at(4), "")],
    { a: true },
  ],
  [
    "a contact whose address was cleared borrows the one that a merge brings",
    [address(1, at(0), "a"), address(1, at(1), ""), address(2, at(0), "b"), merge(at(2), 1, 2), say(1, at(3), "true")],
    { a: true, b: false },
  ],
  [
    "clearing a borrowed address does not lift it",
    [...optedOut(1, "a"), merge(at(2), 1, 2, 3), say(3, at(3), ""), address(3, at(3) + 1, "")],
    { a: false },
  ],
])("%s", async (_, items, expected) => {
  const context = await newContext();
  await feed(context, items);
  expect(await mayEmail(context, Object.keys(expected))).toEqual(Object.values(expected));
});

test("a carried opt-out keeps its own time", async () => {
  const context = await newContext();
  await feed(context, [...optedOut(1, "a"), address(1, at(2), "b")]);
  const [{ optOuts }] = await getConsent(context, PORTAL, [emailOf("b")]);
  expect(optOuts).toEqual([{ emailType: "all", optedOut: true, changedAt: new Date(at(1)).toISOString() }]);
});

test("a brand's opt-out reaches its own email types, or all while their brands are unknown", async () => {
  const hubspot = await newHubSpot();
  const context = await newContext(hubspot.environment);
  await recordNewsletterTypes(context.db, context.settings);
  const brand = (id, time, value) => edit(id, time, "business_unit_optout_9", value);
  await feed(context, [address(1, at(0), "a"), brand(1, at(1), "true"), ...optedOut(2, "b"), brand(2, at(2), "false")]);
  const answers = async () => [
    ...(await Promise.all(["5", "44467216", "7"].map((type) => mayEmail(context, ["a"], type)))).flat(),
    ...(
      await context.sql`select newsletter_opt_out, all_email_opt_out from target_emails where email = 'a@example.test'`.values()
    )[0],
  ];
  const define = async (reply) => {
    hubspot.replyWith(reply, /definitions/);
    await readDefinitionsNow(context);
  };
  expect(await answers()).toEqual([false, false, false, true, true]);

  const results = [
    { id: "5", name: "Offers", businessUnitId: 9 },
    { id: "44467216", name: "News", businessUnitId: 0 },
  ];
  await define({ status: 200, body: { results } });
  expect(await answers()).toEqual([false, true, false, false, false]);
  expect(await mayEmail(context, ["b"], "5")).toEqual([false]);
  expect((await planSubscriptions(context, PORTAL)).subscriptions.map(({ propertyName }) => propertyName)).toEqual(
    expect.arrayContaining([`${ALL}_5`, NEWSLETTER, "business_unit_optout_0", "business_unit_optout_9"]),
  );

  await define({ status: 403, body: {} });
  expect(await answers()).toEqual([false, false, false, true, true]);

  await feed(context, [item("contact.deletion", 1, at(2))]);
  await apiOf(context).call("POST", `/portals/${PORTAL}/lifts`, { emails: [emailOf("a")], emailType: "brand:9" });
  expect(await answers()).toEqual([true, true, true, false, false]);
});

test.each([
  ["", [true, true, true], [ALL]],
  ["5, 6", [true, true, false], [ALL, `${ALL}_5`, `${ALL}_6`]],
])("the newsletter ids %j choose what sets the newsletter fields", async (ids, expected, subscribed) => {
  const context = await newContext({ HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID: ids });
  await recordNewsletterTypes(context.db, context.settings);
  const names = (await planSubscriptions(context)).subscriptions.map(({ propertyName }) => propertyName);
  expect(names.filter((name) => name?.includes("optout"))).toEqual(subscribed);

  await feed(
    context,
    [5, 6, 7].flatMap((id) => [address(id, T0, `p${id}`), edit(id, T0, `${ALL}_${id}`, "true")]),
  );
  const consents = await getConsent(context, PORTAL, ["p5", "p6", "p7"].map(emailOf));
  expect(consents.map(({ newsletterOptOut }) => newsletterOptOut)).toEqual(expected);
  expect((await context.sql`select newsletter_opt_out from target_emails order by email`.values()).flat()).toEqual(
    expected,
  );
});

describe("a word with no contact", () => {
  test("stands from now until a later lift, and is audited without its address", async () => {
    const context = await newContext();
    await feed(
      context,
      ["a", "b", "c"].map((name, index) => address(index + 1, T0, name)),
    );
    expect(await optOut(context, ["a", " A", "b", "c", "d", "e"])).toEqual({ recorded: 5 });
    const later = Date.now() + 60_000;
    await feed(context, [say(1, at(1), "false"), say(2, later, ""), say(3, later, "false")]);
    await lift(context, ["e"]);
    expect(await mayEmail(context, ["a", "b", "c", "d", "e"])).toEqual([false, false, true, false, true]);
    const listed = await context.sql`select all_email_opt_out from target_emails order by email`.values();
    expect(listed.flat()).toEqual([true, true, false, true, false]);
    expect((await listAuditEntries(context, { limit: 5 })).items).toMatchObject([
      { action: "Lifted opt-outs", subject: `1 address in portal ${PORTAL}, all email` },
      { action: "Imported opt-outs", subject: `5 addresses in portal ${PORTAL}, all email` },
    ]);
  });

  test("a lift does not undo an opt-out that came while it waited for the lock", async () => {
    const context = await newContext();
    await feed(context, [address(1, T0, "other")]);
    await optOut(context, ["a"]);
    const version = await optedOutAt(context, PORTAL, emailOf("a"), "all");
    let lifting: Promise<unknown> | undefined;
    await transact(context, async (tx) => {
      await lockMirror(tx, [PORTAL]);
      lifting = addLifts(context, ADMIN, PORTAL, { emails: [emailOf("a")], version }).catch(({ code }) => code);
      await tx.execute(sql`update ratchet.address_words set occurred_at = occurred_at + interval '1 ms'`);
      await tx.execute(sql`select ratchet.judge_mailboxes(array(select mailbox from ratchet.address_words))`);
    });
    expect(await lifting).toBe("stale-edit");
    expect(await mayEmail(context, ["a"])).toEqual([false]);
  });

  test("an admin's lift is for one type, and does not beat a true flag", async () => {
    const context = await newContext();
    await feed(context, [...optedOut(1, "flagged"), ...optedOut(2, "gone"), deleted(2)]);
    await optOut(context, ["typed"], "5");
    await lift(context, ["flagged", "gone", "typed"]);
    expect(await mayEmail(context, ["flagged", "gone", "typed"])).toEqual([false, true, false]);
    await lift(context, ["typed"], "5");
    expect(await mayEmail(context, ["typed"])).toEqual([true]);
  });

  test.each([
    ["Mira <m@example.test>", "m@example.test"],
    ["\u200B“m@example.test”.", "m@example.test"],
    ["a@example.test, b@example.test", undefined],
    ["mira holt@example.test", undefined],
    ["mira@intranet", "mira@intranet"],
    ["a|b@example.test", "a|b@example.test"],
    ["mira@[192.0.2.1]", "mira@[192.0.2.1]"],
    ['"mira holt"@example.test', '"mira holt"@example.test'],
    ["mailto:m@example.test?subject=Stop", "m@example.test"],
    ["m@example.test?subject=Stop", undefined],
    ["(m@example.test)", undefined],
    ["mailto:m%2Bnews@example.test", undefined],
    ["mira", undefined],
  ])("for %j is about %s", (email, expected) => {
    expect(addressListSchema.safeParse({ emails: [email] }).data?.emails[0]).toBe(expected);
  });

  test.each([1, 2])("is exported and erased with its address, which stays erased (contact %i)", async (id) => {
    const context = await newContext();
    await feed(context, [address(id, T0, id === 1 ? "quillon" : "other")]);
    await optOut(context, ["quillon"]);
    const subject = { email: emailOf("Quillon") };
    expect((await exportPerson(context, ADMIN, subject)).addressOptOuts).toMatchObject([
      { address: emailOf("quillon"), emailType: "all", optedOut: true, origin: "import" },
    ]);
    await requestErasure(context, ADMIN, id === 1 ? { portalId: PORTAL, contactId: "1" } : subject);
    await drain(context, "erasures");
    expect([await tablesHolding(context, "quillon"), await mayEmail(context, ["quillon"])]).toEqual([[], [false]]);
    await optOut(context, ["quillon"], "5");
    expect(await tablesHolding(context, "quillon")).toEqual([]);
  });
});
