import type { Ending, Processing, Processor, Run } from "@/lib/config/processor";
import { defineBuiltInProcessor, skip } from "@/lib/config/processor";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { Transaction } from "@/lib/platform/platform";
import type { Settings } from "@/lib/platform/settings";
import { notErased } from "@/lib/store/erased";
import { lockMirror } from "@/lib/store/locks";
import { emailTypeChangedBy, newsletterProperties, OPT_OUT_PROPERTY, readWord } from "./opt-out";
import type { Histories } from "./read-histories";
import { readHistories } from "./read-histories";
import type { History } from "./record";
import { recordHistories } from "./record";
import { EMAIL_OPT_OUT, findWaiting, NEWSLETTER_OPT_OUT } from "./waiting";

// Step 1 has already counted each word for the address in the log. These ask HubSpot whether that was the address.

export function newsletterOptOut(settings: Settings): Processor {
  const ids = settings.HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID;
  return optOutProcessor({
    name: NEWSLETTER_OPT_OUT,
    description: `Finds the address of each opt-out from the newsletter (${ids.length > 0 ? `email type ${ids.join(", ")}` : "no id is set"}).`,
    propertyNames: newsletterProperties(settings),
    takes: (emailType) => ids.includes(emailType),
  });
}

export function emailOptOut({ HUBSPOT_NEWSLETTER_SUBSCRIPTION_TYPE_ID: ids }: Settings): Processor {
  return optOutProcessor({
    name: EMAIL_OPT_OUT,
    description: "Finds the address of each opt-out from all email, a brand or any other type.",
    propertyNames: [OPT_OUT_PROPERTY],
    takes: (emailType) => !ids.includes(emailType),
  });
}

interface Variant {
  name: string;
  description: string;
  propertyNames: string[];
  takes(emailType: string): boolean;
}

function optOutProcessor({ name, description, propertyNames, takes }: Variant): Processor {
  return defineBuiltInProcessor({
    name,
    description,
    subscriptions: [...propertyNames, "email"].map((propertyName) => ({
      objectType: OBJECT_TYPES.contact,
      kind: "propertyChange",
      propertyName,
    })),
    appliesTo(notification) {
      const emailType = emailTypeChangedBy(notification);
      return emailType !== undefined && takes(emailType);
    },
    read: ({ notifications, connect }) =>
      readHistories(
        connect,
        notifications.map(({ objectId }) => objectId),
        ["email"],
      ),
    process,
  });
}

async function process({
  tx,
  runs,
  log,
  found,
}: Processing<Run, Transaction> & { found?: Histories }): Promise<Ending[]> {
  const portalId = runs[0]?.notification.portalId;
  if (!portalId) return [];
  const contactIds = [...new Set(runs.map(({ notification }) => notification.objectId))];
  if (found && found.contacts.size > 0) await keepAddresses(tx, portalId, contactIds, found);

  const waiting = await findWaiting(tx, portalId, contactIds);
  return runs.flatMap((run) => {
    const word = readWord(run.notification);
    if (!word) {
      log.warn({ notificationId: run.notification.id }, "opt-out skipped");
      return skip(run, "The value is not true, false or blank.");
    }
    if (found?.unread.has(word.contactId)) return { run, verdict: found.verdict };
    const hasNoAddress = word.value === "true" && waiting.has(word.contactId);
    return hasNoAddress ? skip(run, "No email address was known. The opt-out is kept, and counts once one is.") : [];
  });
}

async function keepAddresses(
  begun: Transaction,
  portalId: string,
  ids: string[],
  { contacts }: Histories,
): Promise<void> {
  const tx = await lockMirror(begun, [portalId]);
  const historiesOf = (contactIds: Iterable<string>, ofSurvivor: boolean): History[] =>
    [...contactIds].flatMap((contactId) => {
      const record = contacts.get(contactId);
      return record && ofSurvivor === (record.id !== contactId)
        ? [{ portalId, contactId, history: record.history }]
        : [];
    });
  // Step 1 may have marked a contact as erased while this waited for the lock.
  const keys = ids.map((objectId) => ({ portalId, objectType: OBJECT_TYPES.contact, objectId }));
  const unerased = (await notErased(tx, keys)).map(({ objectId }) => objectId);
  await recordHistories(tx, historiesOf(unerased, false));
  // For a merged id HubSpot gives the survivor's history, which serves only if nothing better is known.
  await recordHistories(tx, historiesOf(await findWaiting(tx, portalId, unerased), true));
}
