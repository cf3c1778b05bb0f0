import { sql } from "drizzle-orm";
import { tallyWrites } from "@/lib/store/tally";

export const LARGE = { portalId: "40000001", objectType: "0-1", hotId: "1", start: Date.UTC(2026, 0, 1) };
export const CROWD = { portals: 200, firstPortal: 50_000_000, firstId: 10_000_000 };

/** Contact `n` shares its first name with one in 50, and its last name with one in 20,011. */
const NAME = { firstname: "'Given' || n % 50", lastname: "'Family' || n % 20011" };

/** SQL for a record's `properties`, from SQL for each value. */
export function packed(values) {
  const pairs = Object.entries(values).map(([name, value]) => `'${name}', jsonb_build_array(${LARGE.start}, ${value})`);
  return `jsonb_build_object(${pairs})`;
}

/**
 * Fills an empty database, in SQL, with `size` notifications that arrive `gapMs` apart, in batches of `perBatch`.
 * Every fifth is about one hot contact, which is also linked to as many companies. One in 5,000 is for the property
 * `rare`, one in 100 is a stale retry, and one in 1,000 has a duplicate. If `scattered`, they occurred in no order.
 * There is a contact for every ten, with a `NAME`. After them come `crowd` more: see `fillCrowd`.
 */
export async function fillLog({ db }, given) {
  const shape = { gapMs: 6000, scattered: false, crowd: 0, ...given };
  await Promise.all([
    fillNotifications(db, shape).then(() => shape.crowd > 0 && fillCrowd(db, shape)),
    fillContacts(db, shape),
  ]);
  await fillCounts(db);
  await db.execute(sql`analyze`);
}

const NOTIFICATION = `id, received_at, occurred_at, object_id, portal_id, object_type, kind,
  outcome, attempt_number, property_name, property_value, change_source`;

const timeOf = (n, { gapMs }) =>
  `'${new Date(LARGE.start).toISOString()}'::timestamptz + ${n} * interval '${gapMs} ms'`;
const anyTime = (shape) => `date_trunc('second', ${timeOf(`(hashint4(n) / 2 ^ 32 + 0.5) * ${shape.size}`, shape)})`;

async function fillNotifications(db, shape) {
  const { portalId, objectType, hotId } = LARGE;
  const { size, perBatch, scattered } = shape;
  const occurrence = scattered ? anyTime(shape) : timeOf(`(n - ${perBatch})`, shape);
  await db.execute(
    sql.raw(`
    insert into ratchet.batches (received_at, source, size, highest_attempt_number, status, headers, body)
    select ${timeOf("n", shape)}, 'hubspot', ${perBatch}, (n % 20000 = 0)::int, 'done', '{}', '[]'
    from generate_series(0, ${size - 1}, ${perBatch}) as n;

    insert into ratchet.notifications (${NOTIFICATION})
    select (n / ${perBatch} + 1) * 1000000::bigint + n % ${perBatch}, ${timeOf(`(n - n % ${perBatch})`, shape)},
      ${occurrence} - late::int * interval '1 hour',
      case when n % 5 = 0 then ${hotId} else 2 + n / 10 end, ${portalId}, '${objectType}', 'propertyChange',
      case when late then 'stale' else 'applied' end::ratchet.outcome, late::int,
      case when n % 5000 = 1 then 'rare' else 'property_' || n % 41 end, 'value ' || n,
      case when n % 41 < 20 then 'IMPORT' else 'API' end
    from (select generate_series(0, ${size - 1})) as series (n), lateral (select n % 100 = 0) as retry (late);

    insert into ratchet.duplicates select id + 500, id, portal_id, received_at, attempt_number
    from ratchet.notifications where id / 1000000 % 1000 = 2`),
  );
}

/** The last week's notifications of `CROWD`, which share their batches. A fifth came again, and a tenth as retries. */
async function fillCrowd(db, shape) {
  const { size, perBatch, crowd, scattered } = shape;
  const firstBatch = Math.ceil(size / perBatch) + 1;
  const arrival = `now() - (${crowd} - n + n % ${perBatch})::float8 / ${crowd} * interval '7 days'`;
  await db.execute(
    sql.raw(`
    insert into ratchet.batches (received_at, source, size, highest_attempt_number, status, headers, body)
    select ${arrival}, 'hubspot', ${perBatch}, (n % 1000 < 100)::int, 'done', '{}', '[]'
    from generate_series(0, ${crowd - 1}, ${perBatch}) as n;

    with logged as (
      insert into ratchet.notifications (${NOTIFICATION})
      select (n / ${perBatch} + ${firstBatch}) * 1000000::bigint + n % ${perBatch}, ${arrival},
        ${scattered ? anyTime(shape) : arrival},
        ${CROWD.firstId} + n / ${CROWD.portals * 20}, ${CROWD.firstPortal} + n % ${CROWD.portals}, '${LARGE.objectType}',
        'propertyChange', 'applied', (n % 1000 < 100)::int, 'property_' || n % 3, 'value ' || n, 'API'
      from (select generate_series(0, ${crowd - 1})) as series (n)
      returning id, portal_id, received_at)
    insert into ratchet.duplicates select id + 500, id, portal_id, received_at, 1 from logged where id / 1000000 % 5 = 0`),
  );
}

async function fillCounts(db) {
  const columns = sql`notifications.portal_id, occurred_at, notifications.received_at, object_type, kind, property_name, change_source`;
  const items = sql`(
    select id, ${columns}, attempt_number, outcome::text from ratchet.notifications
    union all
    select duplicates.id, ${columns}, duplicates.attempt_number, 'duplicate'
    from ratchet.duplicates join ratchet.notifications on notifications.id = notification_id) as items`;
  await db.transaction(async (tx) => {
    await tx.execute(sql`set local work_mem = '1GB'`);
    await tx.execute(sql`with ${tallyWrites(items)} select`);
  });
}

async function fillContacts(db, { size, crowd }) {
  const { portalId, objectType, hotId } = LARGE;
  await db.execute(
    sql.raw(`
    insert into ratchet.portals (id) values (${portalId}) on conflict do nothing;
    insert into ratchet.records (object_id, portal_id, object_type, properties)
    select n, ${portalId}, '${objectType}', ${packed({ email: "n || '@example.test'", ...NAME })}
    from generate_series(1, ${size / 10 + 1}) as n;
    insert into ratchet.addresses (contact_id, portal_id, occurred_at, value, address)
    select object_id, portal_id, now(), object_id || '@example.test', object_id || '@example.test'
    from ratchet.records where object_type = '${objectType}';
    insert into ratchet.associations
      (object_id, portal_id, object_type, to_object_id, to_object_type, association_type, removed, occurred_at)
    select ${hotId}, portal_id, object_type, object_id + 1, '0-2', 'plain', false, now()
    from ratchet.records where object_type = '${objectType}';

    insert into ratchet.portals (id) select ${CROWD.firstPortal} + n from generate_series(0, ${Math.min(crowd, CROWD.portals) - 1}) as n;
    insert into ratchet.records (object_id, portal_id, object_type, properties)
    select ${CROWD.firstId} + n / ${CROWD.portals}, ${CROWD.firstPortal} + n % ${CROWD.portals}, '${objectType}', ${packed(NAME)}
    from generate_series(0, ${crowd / 20 - 1}) as n`),
  );
}
