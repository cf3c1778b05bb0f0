import { type SQL, sql } from "drizzle-orm";
import { names, prerendered } from "@/db/fragments";
import { portals } from "@/db/schema/hubspot";
import { records } from "@/db/schema/mirror";
import { digestOf, duplicates, notifications, sightings } from "@/db/schema/notifications";
import { erasures } from "@/db/schema/privacy";
import type { Change, RecordKey } from "@/lib/hubspot/payloads/change";
import { ERASURE, NO_RECORD, REPAIR } from "@/lib/hubspot/payloads/change";
import type { Transaction } from "@/lib/platform/platform";
import { reopened } from "@/lib/queue/queue";
import { changeRows, itemRows, uncontestedRows } from "./change-rows";
import { changedByErasure } from "./changes";
import { isKept } from "./erased";
import { addressFact, deletionFact, linkFact, mergeFact, RECORD_KEY, valueFact } from "./facts";
import type { Holding } from "./locks";
import { lockMirror } from "./locks";
import { judge, offer, storeWinners } from "./newest-wins";
import type { Notification, Outcome } from "./notification";
import type { Item } from "./read-batch";
import { KEY } from "./record-keys";
import { mergeChains } from "./related";
import { namesSecondaryAddresses, storeSecondaryAddresses } from "./secondary-addresses";
import { tallyWrites } from "./tally";

// Step 1's statement. Every relation in it is named in this file, and what it borrows is told which one to read.

/** What a write to the mirror has done. */
export interface Mirrored {
  /** All that were offered: stale ones too, and those that were refused for being about the erased. */
  changes: readonly Change[];
  /** Whether any erases a record, or mentions an erased one. */
  touchesErased: boolean;
  /** The records with a tie or a merge: HubSpot announces neither a tie's winner nor the values that a merge moves. */
  unsure: RecordKey[];
}

interface Logged {
  locked: Holding<"mirror">;
  /** The items that were no duplicates. */
  notifications: Notification[];
  mirrored: Mirrored;
  /** One of the items' portals that has been purged, if any has. */
  purgedId: string | null;
}

type Report = Omit<Mirrored, "changes">;

/** What became of the items that were not simply applied, by their ids. */
type Exceptions = Record<string, Outcome | "duplicate">;

/**
 * The condition that `uncontested` holds all that a change says. It then has no rival, and no duplicate in the log,
 * since the mirror is never behind the log.
 */
const isUncontested = sql`case kind
  when 'propertyChange' then (${KEY}) in (select ${KEY} from uncontested)
  when 'creation' then (${KEY}) in (select ${KEY} from uncontested where is_new)
  else false end`;

/** Those that most steps ask about come first, since Postgres unpacks a row only as far as it must. */
const LOGGED = sql`id, kind, occurred_at, received_at, attempt_number, ${KEY},
  property_name, change_source, property_value, source_id, details`;

/** Logs and counts `incoming`, after `mirrorSteps`, and gives the statement's result. */
const logSteps = prerendered(sql`
    outcomes as not materialized (
      select *,
        case
          when original_id is not null then 'duplicate'
          when test then 'test'
          when id in (select id from refused) then 'erased'
          when id in (select id from stale) then 'stale'
          when kind = 'unsupported' then 'unsupported'
          else 'applied'
        end as outcome
      from incoming),
    logged as (
      insert into ${notifications} (${LOGGED}, outcome)
      select ${LOGGED}, outcome::ratchet.outcome from outcomes where original_id is null),
    repeated as (
      insert into ${duplicates} (id, notification_id, portal_id, received_at, attempt_number)
      select id, original_id, portal_id, received_at, attempt_number from incoming where original_id is not null),
    ${tallyWrites(sql`outcomes`)},
    named as (insert into ${portals} (id) select distinct portal_id from sums where outcome <> 'test' on conflict do nothing),
    sighted as (
      insert into ${sightings} as known (portal_id, object_type, kind, property_name, first_occurred_at, last_seen_at)
      select portal_id, object_type, kind, property_name, min(first_occurred_at), max(last_received_at) from sums
      where outcome <> 'test' and change_source not in (${REPAIR}, ${ERASURE}) group by 1, 2, 3, 4
      on conflict (portal_id, object_type, kind, property_name) do update
      set first_occurred_at = least(known.first_occurred_at, excluded.first_occurred_at),
        last_seen_at = greatest(known.last_seen_at, excluded.last_seen_at))
    select *, (select json_object_agg(id, outcome) from outcomes where outcome <> 'applied') as exceptions,
      (select min(id) from ${portals} where id = any(array(select portal_id from sums)) and purged_at is not null) as "purgedId"
    from report`);

/**
 * Dedupes items, logs each new one with its outcome and updates the mirror, all in one statement.
 * It takes `lockMirror`, so a key that is found missing stays missing.
 */
export async function writeLog(tx: Transaction, items: readonly Item[]): Promise<Logged> {
  const changes = items.map(({ change }) => change);
  const statement = sql`
    with uncontested as (${uncontestedRows(items.filter(({ test }) => !test).map(({ change }) => change))}),
    incoming as (
      select is_uncontested, test,
        coalesce(case when not is_uncontested then (
          select id from ${notifications}
          where (${KEY}, occurred_at, ${digestOf()}) = (${names(RECORD_KEY, "item")}, item.occurred_at, ${digestOf("item")})
            and (kind, property_name, property_value, details, outcome = 'test', scrubbed)
              is not distinct from (item.kind, item.property_name, item.property_value, item.details, test, false)
          limit 1
        ) end, earlier_id) as original_id, ${LOGGED}
      from (select *, not test and ${isUncontested} as is_uncontested from (${itemRows(items)}) as given offset 0) as item),
    real as not materialized (select *, original_id is not null as repeat from incoming where not test),
    ${mirrorSteps(changes)},
    ${logSteps}`;

  // It is rendered now, and sent when it is awaited. So this caller does its own work while the one before has the lock.
  const write = tx.execute<Report & { purgedId: string | null; exceptions: Exceptions | null }>(statement);
  const locked = await lockMirror(tx, new Set(changes.map(({ portalId }) => portalId)));
  const [result] = await write;

  const fresh = asLogged(items, result?.exceptions ?? {});
  const { touchesErased = false, unsure = [], purgedId = null } = result ?? {};
  return {
    locked,
    notifications: fresh,
    mirrored: { changes: fresh.filter(({ outcome }) => outcome !== "test"), touchesErased, unsure },
    purgedId,
  };
}

function asLogged(items: readonly Item[], exceptions: Exceptions): Notification[] {
  const outcomes = new Map(Object.entries(exceptions).map(([id, outcome]) => [Number(id), outcome]));
  const fresh: Notification[] = [];
  for (const { id, change, receivedAt } of items) {
    const outcome = outcomes.get(id) ?? "applied";
    if (outcome !== "duplicate") fresh.push(Object.assign(change, { id, receivedAt, outcome, echo: false }));
  }
  return fresh;
}

/** Writes changes to the mirror through its guards, without logging them. */
export async function writeToMirror(tx: Holding<"mirror">, changes: readonly Change[]): Promise<Mirrored> {
  const rows = changeRows(changes.map((change, id) => ({ id, change })));
  const [result] = await tx.execute<Report>(sql`
    with uncontested as (${uncontestedRows(changes)}),
    real as (select *, false as repeat, ${isUncontested} as is_uncontested from (${rows}) as changes),
    ${mirrorSteps(changes)} select * from report`);
  return { changes, touchesErased: result?.touchesErased ?? false, unsure: result?.unsure ?? [] };
}

/** Which changes need each part of the statement. Planning an idle part takes longer than writing a small batch. */
const PARTS = {
  values: valueFact.takes,
  deletions: deletionFact.takes,
  links: linkFact.takes,
  merges: mergeFact.takes,
  addresses: addressFact.takes,
  secondary: namesSecondaryAddresses,
  erasures: ({ kind }: Change) => kind === "privacyDeletion",
};

const renderedSteps = new Map<string, SQL>();

/**
 * Brings the mirror up to date with `uncontested` and `real`, in which `repeat` is true of a row that has been written
 * before. It leaves `stale` and `refused` (the ids of changes that lost to a newer one, or are about an erased
 * record), and `report`.
 */
function mirrorSteps(changes: readonly Change[]): SQL {
  const needed = Object.entries(PARTS).flatMap(([name, takes]) => (changes.some(takes) ? name : []));
  const steps = renderedSteps.get(needed.join()) ?? prerendered(stepsWith(needed));
  renderedSteps.set(needed.join(), steps);
  return steps;
}

function stepsWith(needed: readonly string[]): SQL {
  const ifAny = (name: keyof typeof PARTS) => (part: SQL) => (needed.includes(name) ? part : sql``);
  const [ifValues, ifDeletions, ifLinks, ifMerges] = [
    ifAny("values"),
    ifAny("deletions"),
    ifAny("links"),
    ifAny("merges"),
  ];
  const [ifAddresses, ifSecondary, ifErasures] = [ifAny("addresses"), ifAny("secondary"), ifAny("erasures")];

  return sql`
    mentioned as not materialized (
      select id, repeat, kind, ${KEY} from real where object_type <> ${NO_RECORD.objectType} and not is_uncontested
      ${ifLinks(sql`union all
      select id, repeat, kind, (details ->> 'toObjectId')::bigint, portal_id, (details ->> 'toObjectType') collate "C"
      from real where kind = 'associationChange'`)}
      ${ifMerges(sql`union all
      select id, repeat, kind, merged_id::bigint, portal_id, object_type
      from real, jsonb_array_elements_text(details -> 'mergedIds' || (details -> 'survivorId')) as merged_id
      where kind = 'merge'`)}),

    about_erased as (
      select * from mentioned where exists (select from ${erasures} where (${KEY}) = (${names(RECORD_KEY, "mentioned")}))),
    refused as (select id from about_erased where not ${isKept}),
    ${ifErasures(sql`newly_erased as (
      select ${KEY} from real where kind = 'privacyDeletion' except select ${KEY} from about_erased),`)}
    to_erase as (
      insert into ${erasures} (${KEY}) select distinct ${KEY} from about_erased
      ${ifErasures(sql`union all select ${KEY} from newly_erased`)}
      on conflict (${KEY}) do update set ${reopened(false)}
      returning 1),

    fresh as not materialized (select * from real where not repeat),
    allowed as not materialized (select * from fresh where not is_uncontested and id not in (select id from refused)),
    ${ifValues(sql`judged_values as (${judge(valueFact, sql`allowed`)}),`)}
    ${ifDeletions(sql`judged_deletions as (${judge(deletionFact, sql`allowed`)}),
    deletions_written as (${storeWinners(deletionFact, sql`judged_deletions`)}),`)}
    ${ifLinks(sql`judged_links as (${judge(linkFact, sql`allowed`)}),
    links_written as (${storeWinners(linkFact, sql`judged_links`)}),`)}
    ${ifMerges(sql`judged_merges as (${judge(mergeFact, sql`allowed`)}),
    merges_written as (${storeWinners(mergeFact, sql`judged_merges`)}),`)}
    -- An erased contact's addresses still come in, so that its late opt-outs can be settled. The erasure then hides them.
    ${ifAddresses(sql`addresses_written as (${offer(addressFact, sql`fresh`)}),`)}
    ${ifSecondary(sql`secondary_written as (${storeSecondaryAddresses(sql`real`)}),`)}

    -- Each record is written once: if it is new, or if anything that the API shows of it has changed.
    touched (${KEY}, changed, name, packed) as (
      select ${KEY}, false, null collate "C", null::jsonb from mentioned
      where not repeat and (kind not in ('propertyChange', 'associationChange') or id in (select id from refused))
      ${ifValues(sql`union all
      select ${KEY}, true, name, ratchet.pack_value(occurred_at, value, withheld) from judged_values where wins`)}
      ${ifDeletions(sql`union all select ${KEY}, true, null, null from judged_deletions where wins`)}
      ${ifLinks(sql`union all select ${KEY}, true, null, null from judged_links where wins
      union all select to_object_id, portal_id, to_object_type, true, null, null from judged_links where wins`)}
      ${ifMerges(sql`union all
      select *, true, null, null from (${mergeChains(sql`judged_merges where wins`, "back")}) as redirected`)}
      ${ifErasures(sql`union all
      select *, true, null, null from (${changedByErasure(sql`newly_erased as person`)}) as hidden`)}),
    new_written as (insert into ${records} (${KEY}, properties) select ${KEY}, properties from uncontested where is_new),
    records_written as (
      insert into ${records} as stored (${KEY}, properties)
      select ${KEY}, properties from uncontested where not is_new
      union all
      select ${KEY}, coalesce(jsonb_object_agg(name, packed) filter (where name is not null), '{}')
      from touched where (${KEY}) not in (select ${KEY} from uncontested) group by ${KEY}
      having bool_or(changed) or (select true from ${records} where (${KEY}) = (${names(RECORD_KEY, "touched")})) is null
      on conflict (${KEY}) do update set change_number = excluded.change_number,
        -- Values that are left as they are need not be stored again.
        properties = case excluded.properties when '{}' then stored.properties else stored.properties || excluded.properties end),

    stale as (
      select id from real where false
      ${ifValues(sql`union all select id from judged_values where stale`)}
      ${ifDeletions(sql`union all select id from judged_deletions where stale`)}
      ${ifLinks(sql`union all select id from judged_links where stale`)}),
    unsure as (
      select ${KEY} from real where false
      ${ifValues(sql`union select ${KEY} from judged_values where tied`)}
      ${ifMerges(sql`union select survivor_id, portal_id, object_type from judged_merges`)}),
    report as (
      select exists (select from to_erase) as "touchesErased", to_json(array(
        select json_build_object('portalId', portal_id::text, 'objectType', object_type, 'objectId', object_id::text)
        from unsure)) as unsure)`;
}
