import { sql } from "drizzle-orm";
import { z } from "zod";
import { arrayOf } from "@/db/fragments";
import { addressWords, type wordOrigin } from "@/db/schema/consent";
import { addresses } from "@/db/schema/mirror";
import { secondaryAddresses } from "@/db/schema/privacy";
import type { Context } from "@/lib/features/feature";
import { requirePortal } from "@/lib/hubspot/portals";
import type { Actor } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { bareAddress, readAddress, wholeAddress } from "@/lib/platform/pasted";
import { transact } from "@/lib/platform/platform";
import { assertCurrent } from "@/lib/platform/version";
import { plural } from "@/lib/platform/words";
import { HASH_KEY } from "@/lib/store/addresses";
import { lockMirror } from "@/lib/store/locks";
import { addressSchema, emailTypeSchema, MOST_ADDRESSES, optedOutAt } from "./get-consent";
import { ALL_EMAIL, BRAND, emailTypeInWords } from "./opt-out";
import { storeAddressWords } from "./record";
import { queueUnsubscribes } from "./unsubscribes";

const oneAddress = z.string("must be one whole address");

/** One address, with whatever was pasted around it. */
export const pastedAddressSchema = addressSchema.transform(readAddress).pipe(oneAddress);

/** Refuses other words beside it, which may be a part of it. */
export const wholeAddressSchema = addressSchema.transform(wholeAddress).pipe(oneAddress);

/** Also takes a bare address that is odd, such as one with no dot: a mailer can send to it, so it must be able to opt out. */
const postedAddressSchema = addressSchema.transform((text) => wholeAddress(text) ?? bareAddress(text)).pipe(oneAddress);

export const addressListSchema = z.strictObject({
  emails: z.array(postedAddressSchema).min(1).max(MOST_ADDRESSES),
  emailType: emailTypeSchema.optional().describe("Leave it out to mean all email"),
});

export const typeOrBrandSchema = z.union(
  [z.string().regex(new RegExp(`^${BRAND}\\d{1,19}$`)), emailTypeSchema],
  `must be the id of an email type, "${ALL_EMAIL}", or a brand such as "${BRAND}9"`,
);

export const liftListSchema = addressListSchema.extend({
  emailType: typeOrBrandSchema.optional().describe("As in `optOuts`. Leave it out to mean all email"),
});

export const recordedSchema = z.object({ recorded: z.number().describe("How many different addresses") });

type Recorded = z.infer<typeof recordedSchema>;
type Origin = (typeof wordOrigin.enumValues)[number];

interface AddressList {
  emails: readonly string[];
  emailType?: string;
  /** Of a lift, the time of the opt-out that it is meant for. So it lifts no later one. */
  version?: number;
}

/** Opts addresses out from now on, whether or not a contact has them. */
export function addOptOuts(
  context: Context,
  actor: Actor,
  portalId: string,
  list: AddressList & { origin: "app" | "import" },
): Promise<Recorded> {
  return addAddressWords(context, actor, portalId, list, list.origin);
}

/** An admin's lift, which counts as `false` from now on. */
export function addLifts(context: Context, actor: Actor, portalId: string, list: AddressList): Promise<Recorded> {
  return addAddressWords(context, actor, portalId, list, "admin");
}

const ACTIONS: Record<Origin, string> = {
  app: "Recorded opt-outs",
  import: "Imported opt-outs",
  admin: "Lifted opt-outs",
};

function addAddressWords(
  context: Context,
  actor: Actor,
  portalId: string,
  { emails, emailType = ALL_EMAIL, version }: AddressList,
  origin: Origin,
): Promise<Recorded> {
  return transact(context, async (begun) => {
    const tx = await lockMirror(begun, [portalId]);
    await requirePortal(tx, portalId);
    for (const email of version === undefined ? [] : emails) {
      assertCurrent(version, (await optedOutAt({ ...context, db: tx }, portalId, email, emailType)) ?? Number.NaN);
    }
    // An address that has been erased is kept only as its hash.
    const words = sql`
      select
        case when exists (select from ${addresses} where address = hash offset 0)
          or exists (select from ${secondaryAddresses} where address = hash offset 0)
          or exists (select from ${addressWords} where address = hash offset 0) then hash else plain end,
        ratchet.mailbox_of(key, ${portalId}, plain), ${portalId}, ${emailType}, ${origin}, ${origin !== "admin"},
        statement_timestamp()
      from given, ratchet.hashed_address(key, ${portalId}, plain) as hash where plain is not null`;
    const [row] = await tx.execute<Recorded & { mailboxes: string[] | null; erasedIds: string[] }>(sql`
      with given as materialized (
        select distinct ratchet.normal_address(email) as plain, ${HASH_KEY} as key
        from unnest(${arrayOf(emails, "text")}) as email),
      written as (${storeAddressWords(words)} returning mailbox)
      select count(*)::int as recorded, array_agg(mailbox) as mailboxes,
        ratchet.fold_old_hashes(${portalId}, array(select plain from given)) as "erasedIds"
      from written`);
    const { recorded = 0, mailboxes = null, erasedIds = [] } = row ?? {};
    await tx.execute(sql`
      select ratchet.update_consent(${portalId}, ${arrayOf(erasedIds, "bigint")}),
        ratchet.judge_mailboxes(${arrayOf(mailboxes ?? [], "text")})`);
    if (origin === "app" && context.config.writeOptOuts) await queueUnsubscribes(tx, portalId, emails, emailType);

    const what = emailTypeInWords(emailType);
    await audit(
      tx,
      actor,
      ACTIONS[origin],
      `${plural(recorded, "address", "addresses")} in portal ${portalId}, ${what}`,
    );
    return { recorded };
  });
}
