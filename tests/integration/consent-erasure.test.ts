import { expect, test } from "vitest";
import { requestErasure } from "@/lib/features/privacy/request-erasure";
import { retentionChore } from "@/lib/features/retention/feature";
import { ALL, address, at, emailOf, mayEmail, optedOut, optOut, say } from "../support/consent";
import { newContext } from "../support/database";
import { newHubSpot } from "../support/hubspot";
import { drain, edit, feed, item, PORTAL, T0 } from "../support/notifications";
import { ADMIN } from "../support/relay";
import { tablesHolding } from "../support/traces";

test("an imported opt-out is hashed with a contact's secondary address too", async () => {
  const context = await newContext();
  await feed(context, [edit(1, T0, "hs_additional_emails", emailOf("quillon"))]);
  await optOut(context, ["quillon"]);
  await feed(context, [item("contact.privacyDeletion", 1, at(1))]);
  await drain(context, "erasures");
  await optOut(context, ["quillon"], "5");
  expect([await tablesHolding(context, "quillon"), await mayEmail(context, ["quillon"], "7")]).toEqual([[], [false]]);
});

test("an erased contact's address and opt-outs are still read, through an outage, and kept as hashes", async () => {
  const hubspot = await newHubSpot();
  hubspot.portal.now = () => T0;
  hubspot.portal.optOut(hubspot.portal.create("0-1", { email: emailOf("quillon") }, "1"));
  const context = await newContext(hubspot.environment);
  await feed(context, [edit(1, T0, `${ALL}_5`, "true"), say(2, T0, "true")]);
  for (const contactId of ["1", "2"]) await requestErasure(context, ADMIN, { portalId: PORTAL, contactId });
  hubspot.replyWith({ status: 503, body: "" }, /batch\/read/);
  await drain(context, "erasures", "addresses");
  expect(await context.sql`select cause from ratchet.address_lookups`).toEqual(
    Array(2).fill({ cause: "hubspot-unavailable" }),
  );

  await context.sql`update ratchet.address_lookups set due_at = now()`;
  await drain(context, "addresses");
  expect(await mayEmail(context, ["quillon"], "7")).toEqual([false]);
  expect(await tablesHolding(context, "quillon")).toEqual([]);
  expect(await context.sql`select contact_id, status from ratchet.address_lookups`).toEqual([
    { contact_id: "2", status: "done" },
  ]);
});

test("pruning takes a waiting opt-out's batch but not the opt-out, and lets no late blank lift an erased one", async () => {
  const context = await newContext({ RATCHET_RETENTION_DAYS: "2" });
  await feed(context, [say(1, at(1), "true"), ...optedOut(2, "erased"), item("contact.privacyDeletion", 2, at(2))]);
  await drain(context, "erasures", "runs");
  await context.sql`update ratchet.batches set received_at = now() - interval '3 days'`;
  await retentionChore.run(context);
  expect(await context.sql`select from ratchet.batches`).toHaveLength(0);

  await feed(context, [address(1, at(0), "late"), say(2, at(3), "")]);
  await drain(context, "erasures");
  expect(await mayEmail(context, ["late", "erased"])).toEqual([false, false]);
});

test("an address that ties with an erased contact's hashed one is opted out too, and nothing is lifted", async () => {
  const context = await newContext();
  const erase = (id) => item("contact.privacyDeletion", id, at(9));
  const lifted = (id, name) => [...optedOut(id, name), say(id, at(2), "false")];
  await feed(context, [...optedOut(1, "a"), ...lifted(2, "c"), ...lifted(3, "e"), ...[1, 2, 3].map(erase)]);
  await drain(context, "erasures");
  expect(await mayEmail(context, ["a", "b", "c", "e"])).toEqual([false, true, true, true]);
  await feed(context, [address(1, at(0), "b"), address(2, at(0), "d"), address(3, at(0), "E")]);
  await drain(context, "erasures");
  expect(await mayEmail(context, ["a", "b", "c", "d", "e"])).toEqual([false, false, false, false, true]);
  expect(await tablesHolding(context, "b@example.test")).toEqual([]);
});
