import { type SQL, sql } from "drizzle-orm";
import { arrayOf, commas, names, rowsOf } from "@/db/fragments";
import { misfits, tableColumns } from "@/db/schema/tables";
import type { Context } from "@/lib/features/feature";
import { isTooSlow } from "@/lib/platform/errors";
import type { Transaction } from "@/lib/platform/platform";
import { isolate } from "@/lib/queue/settle";
import type { Layout } from "./layout";
import { readLayout } from "./layout";
import { PRIMARY_COMPANY, tableNamed } from "./names";
import { layoutLock, layoutQueue } from "./queues";
import { findDeclared } from "./review";
import type { SourceRecord, TableRow } from "./row";
import { toRow } from "./row";

/** One portal's rows of one table. */
export interface TableLane {
  layoutId: number;
  portalId: string;
}

/** The right to write a lane's rows, which only `beginWriting` gives. */
export interface Writer {
  tx: Transaction;
  layout: Layout;
  portalId: string;
  takesAll: boolean;
}

/** How soon to come back for a lane that `beginWriting` did not give. */
export const BUSY_MS = 50;

/**
 * Undefined if another has the lane, the table's columns are being changed, or it has two writers already: however
 * many portals there are, a table that a user holds up takes no more of the pool than that.
 */
export async function beginWriting(
  tx: Transaction,
  { config }: Context,
  { layoutId, portalId }: TableLane,
): Promise<Writer | undefined> {
  const take = (name: string): SQL => sql`pg_try_advisory_xact_lock(hashtextextended(${name}, ${layoutId}))`;
  const { length: locked } = await tx.execute(sql`
    select set_config('jit', 'off', true), set_config('lock_timeout', '250ms', true),
      set_config('statement_timeout', '10s', true)
    where case when pg_try_advisory_xact_lock_shared(${layoutLock(layoutId)}) and ${take(`ratchet rows ${portalId}`)}
      then ${take("ratchet first writer")} or ${take("ratchet second writer")} end`);
  const layout = locked ? await readLayout(tx, layoutId) : undefined;
  if (!layout) return undefined;
  // A deferred constraint would otherwise refuse the whole page at its commit.
  await tx.execute(sql`set constraints all immediate`);
  return { tx, layout, portalId, takesAll: findDeclared(config, layout)?.properties === "all" };
}

type KeyedRow = TableRow & { id: string };

/** Makes the table's rows those of these records, and returns the errors of those that were refused, by id. */
export async function writeRows(writer: Writer, records: readonly SourceRecord[]): Promise<Map<string, unknown>> {
  const { tx, layout, takesAll } = writer;
  const active = records.filter(({ status }) => status === "active");
  const rows = active.map((record): KeyedRow => ({ id: record.id, ...toRow(layout, record, takesAll) }));
  const gone = records.filter(({ status }) => status !== "active");

  // Deletions go first, so that a merge's survivor can take over a unique value.
  const kept = await writeEach(tx, gone, (some) => deletion(writer, some));
  const refused = await writeEach(tx, rows, (some) => upsert(writer, some));
  // A user's foreign key can keep an erased person's row, but not their values.
  const erased = gone.filter(({ id, status }) => status === "erased" && kept.has(id));
  await writeEach(tx, erased, (some) => emptying(writer, some));

  await noteFindings(writer, records, rows);
  return new Map([...kept, ...refused]);
}

/** Runs a statement on all the items but those that make it fail, whose errors it returns. */
async function writeEach<Item extends { id: string }>(
  tx: Transaction,
  items: readonly Item[],
  statement: (some: readonly Item[]) => SQL,
): Promise<Map<string, unknown>> {
  const errors = new Map<string, unknown>();
  let timeOut: unknown;
  async function attempt(some: readonly Item[]): Promise<void> {
    if (timeOut) return;
    // The driver releases no savepoint. Thousands, each with a lock, could fill the lock table that all sessions share.
    const isNarrowing = some.length < items.length;
    if (isNarrowing) await tx.execute(sql`savepoint narrowing`);
    try {
      await tx.transaction((savepoint) => savepoint.execute(statement(some)));
    } catch (error) {
      // Halving a page that is too slow would run into the time limit again and again.
      if (!isTooSlow(error)) throw error;
      timeOut = error;
    } finally {
      if (isNarrowing) await tx.execute(sql`release savepoint narrowing`);
    }
  }
  await isolate(items, attempt, ({ id }, error) => void errors.set(id, error));
  if (timeOut) throw timeOut;
  return errors;
}

function isAmong({ portalId }: Writer, records: readonly { id: string }[], id = sql`id`): SQL {
  const ids = records.map((record) => record.id);
  return sql`portal_id = ${portalId} and ${id} = any(${arrayOf(ids, "bigint")})`;
}

function deletion(writer: Writer, records: readonly SourceRecord[]): SQL {
  return sql`delete from ${tableNamed(writer.layout.name)} where ${isAmong(writer, records)}`;
}

/** The name and type of each column that is Ratchet's to write, besides the key and the properties'. */
function ownColumns({ hasPrimaryCompany }: Layout): { name: string; type: string }[] {
  return [{ name: "more", type: "jsonb" }, ...(hasPrimaryCompany ? [{ name: PRIMARY_COMPANY, type: "bigint" }] : [])];
}

function emptying(writer: Writer, records: readonly SourceRecord[]): SQL {
  const { layout } = writer;
  const columns = [...ownColumns(layout), ...layout.columns.values()].filter((column) => column !== null);
  const assignments = columns.map(({ name }) => sql`${sql.identifier(name)} = null`);
  return sql`update ${tableNamed(layout.name)} set ${commas(assignments)} where ${isAmong(writer, records)}`;
}

/** The mirror keeps a cleared property's key, so the columns that none of these records has a key for can be left out. */
function upsert({ layout, portalId }: Writer, rows: readonly KeyedRow[]): SQL {
  const columns = [...ownColumns(layout), ...new Set(rows.flatMap((row) => row.columns))];
  const list = (alias?: string): SQL =>
    names(
      columns.map(({ name }) => name),
      alias,
    );
  const typed = columns.map(({ name, type }) => sql`${sql.identifier(name)} ${sql.raw(type)}`);
  return sql`
    insert into ${tableNamed(layout.name)} as stored (portal_id, id, ${list()})
    select ${portalId}::bigint, given.*
    from json_to_recordset(${JSON.stringify(rows.map(({ cells }) => cells))}::text::json) as given (id bigint, ${commas(typed)})
    on conflict (id, portal_id) do update set (${list()}) = row(${list("excluded")})
    where row(${list("stored")})::record is distinct from row(${list("excluded")})::record`;
}

async function noteFindings(
  writer: Writer,
  records: readonly SourceRecord[],
  rows: readonly KeyedRow[],
): Promise<void> {
  const { tx, layout, portalId } = writer;
  const found = rowsOf(
    rows.flatMap(({ id, misfits }) => misfits.map((property) => ({ id, property }))),
    { object_id: ["bigint", ({ id }) => id], property: ["text", ({ property }) => property] },
  );
  await tx.execute(sql`
    with found as (select * from ${found}),
    mended as (
      delete from ${misfits} where layout_id = ${layout.id} and ${isAmong(writer, records, sql`object_id`)}
        and (object_id, property) not in (select * from found))
    insert into ${misfits} (layout_id, portal_id, object_id, property)
    select ${layout.id}::bigint, ${portalId}::bigint, * from found on conflict do nothing`);

  const news = [...new Set(rows.flatMap((row) => row.news))].sort();
  if (news.length === 0) return;
  await tx.execute(sql`
    insert into ${tableColumns} as known (layout_id, property, indexed, has_values)
    select ${layout.id}::bigint, property, property = 'email', true from unnest(${arrayOf(news, "text")}) as property
    on conflict (layout_id, property) do update
    set has_values = true, unlisted = false, wanted_at = case when known.unlisted then now() else known.wanted_at end`);
  tx.wake(layoutQueue.name, layout.name);
}
