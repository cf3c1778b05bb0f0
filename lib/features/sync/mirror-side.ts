import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { rowsOf, toEpochMs } from "@/db/fragments";
import { associations, deletions, merges, records as mirrorRecords, properties } from "@/db/schema/mirror";
import { notifications } from "@/db/schema/notifications";
import type { MirrorRecord } from "@/lib/store/get-record";
import { mirroredStatus } from "@/lib/store/record-keys";
import type { Snapshot } from "./read";

type Status = MirrorRecord["status"];

// Times are in epoch milliseconds.

export interface MirroredValue {
  value: string | null;
  withheld: boolean;
  at: number;
}

export interface MirroredLink {
  toType: string;
  toId: string;
  associationType: string;
  removed: boolean;
  /** Of a label, whether it is one that this end has. Null if that is not known. */
  fromHere: boolean | null;
  at: number;
  toStatus: Status | null;
}

/** What the mirror holds about one id: its values if the snapshot has any, and likewise its links. */
export interface MirroredRecord {
  id: string;
  /** Null if the mirror has never heard of it. */
  status: Status | null;
  /** An erased record can be merged as well. */
  merged: boolean;
  /** Whether the mirror has it only as the end of a link: with no value, and no word of its creation. */
  isLinkEnd: boolean;
  /** When it was last deleted or restored. */
  deletionAt: number | null;
  /** When another record was last merged into it. */
  survivedAt: number | null;
  values: Map<string, MirroredValue>;
  links: MirroredLink[];
}

/** The mirror's side of a snapshot. */
export interface MirrorSide {
  records: Map<string, MirroredRecord>;
  /** The other ends of HubSpot's links that are merged or erased here, as `type/id`. */
  goneEnds: Set<string>;
}

export async function loadMirrorSide(db: Queryable, snapshot: Snapshot): Promise<MirrorSide> {
  const { portalId, plan, records, absentIds, linked } = snapshot;
  const ids = [
    ...new Set([...absentIds, ...[...records, ...linked].flatMap(({ id, mergedIds }) => [id, ...mergedIds])]),
  ];
  const its = (id: SQL, type = sql`object_type`): SQL =>
    sql`(${id}, portal_id, ${type}) = (given.id, ${portalId}, ${plan.objectType})`;
  const own = its(sql`object_id`);
  const at = toEpochMs("occurred_at");

  const mirrored = await db.execute<Omit<MirroredRecord, "values"> & { values: Record<string, MirroredValue> }>(sql`
    select given.id, ${mirroredStatus(sql`given.id, ${portalId}, ${plan.objectType}`)} as status,
      (select count(*) > 0 from ${merges} where ${own}) as merged,
      (select count(*) > 0 from ${mirrorRecords} where ${own} and ${records.length > 0} and properties = '{}'
        and not exists (select from ${notifications} where ${own} and kind <> 'associationChange')) as "isLinkEnd",
      (select ${at} from ${deletions} where ${own}) as "deletionAt",
      (select max(${at}) from ${merges} where ${its(sql`survivor_id`)}) as "survivedAt",
      (select coalesce(json_object_agg(name, json_build_object('value', value, 'withheld', withheld, 'at', ${at})), '{}')
        from ${properties} where ${own} and ${records.length + absentIds.length > 0}) as values,
      (select coalesce(json_agg(json_build_object(
          'toType', to_type, 'toId', to_id::text, 'associationType', association_type, 'removed', removed, 'at', ${at},
          'fromHere', forward, 'toStatus', ${mirroredStatus(sql`to_id, ${portalId}, to_type`)})), '[]')
        from (
          select to_object_type, to_object_id, association_type, removed, occurred_at, forward from ${associations}
          where ${own}
          union all
          select object_type, object_id, association_type, removed, occurred_at, not forward from ${associations}
          where ${its(sql`to_object_id`, sql`to_object_type`)}
        ) as link (to_type, to_id) where ${linked.length > 0}) as links
    from ${rowsOf(ids, { id: ["bigint", (id) => id] })}`);

  const ends = linked.flatMap(({ links }) =>
    [...links].flatMap(([type, listed]) => listed.map(({ toObjectId }) => ({ type, id: toObjectId }))),
  );
  const gone = await db.execute<{ key: string }>(sql`
    select type || '/' || id as key from ${rowsOf(ends, { type: ["text", ({ type }) => type], id: ["bigint", ({ id }) => id] })}
    where ${mirroredStatus(sql`given.id, ${portalId}, given.type`)} in ('merged', 'erased')`);

  return {
    records: new Map(mirrored.map((row) => [row.id, { ...row, values: new Map(Object.entries(row.values)) }])),
    goneEnds: new Set(gone.map(({ key }) => key)),
  };
}
