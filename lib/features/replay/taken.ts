import { type SQL, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { arrayOf } from "@/db/fragments";
import { tallies } from "@/db/schema/notifications";
import { isReal } from "@/lib/store/log-filter";
import { loadNotifications, type Notification } from "@/lib/store/notification";
import type { Count, RowCondition, Source } from "./sources";

// Only a processor's code can say what it takes, and asking it about millions of notifications would take minutes.
// But most matchers go by the topic alone: the object type, kind and property. Then one example answers for them all.

type Takes = (notification: Notification) => boolean;

const TOPIC_FIELDS = new Set<string | symbol>(["objectType", "kind", "propertyName"]);

/** A count asks about no more notifications than this. */
const MOST_ASKED = 10_000;

/** How many of a source's notifications are taken. If too many would have to be asked about, it counts all of those. */
export async function countTaken(db: Queryable, source: (where: RowCondition) => Source, takes: Takes): Promise<Count> {
  const { always, never } = await judgeTopics(db, takes);
  const doubtful = source((row) => sql`not ${hasTopic(row, [...always, ...never])}`);
  const [certain, unsure] = await Promise.all([source((row) => hasTopic(row, always)).count(db), doubtful.count(db)]);
  if (unsure === 0 || unsure > MOST_ASKED) return { total: certain + unsure, exact: unsure === 0 };
  const ids = await doubtful.next(db, { after: 0, before: Number.MAX_SAFE_INTEGER, limit: MOST_ASKED });
  return { total: certain + (await loadNotifications(db, ids)).filter(takes).length, exact: true };
}

/** Leaves out the topics of which nothing is taken. */
export async function mayBeTaken(db: Queryable, takes: Takes): Promise<RowCondition> {
  const { never } = await judgeTopics(db, takes);
  return (row) => sql`not ${hasTopic(row, never)}`;
}

/** Asks about an example of each topic. The answer holds for the whole topic if no other field was looked at. */
async function judgeTopics(db: Queryable, takes: Takes): Promise<Record<"always" | "never", string[]>> {
  const examples = await db.execute<{ id: string }>(sql`
    select max(last_id) as id from ${tallies} as tally
    where level = 1 and tally.count > 0 and outcome <> 'duplicate' and ${isReal(sql`tally`)}
    group by object_type, kind, property_name`);
  const topics: Record<"always" | "never", string[]> = { always: [], never: [] };
  const ids = examples.map(({ id }) => Number(id));
  for (const example of await loadNotifications(db, ids)) {
    let wentByTopic = true;
    const watched = new Proxy(example, {
      get(target, field): unknown {
        wentByTopic &&= TOPIC_FIELDS.has(field);
        return Reflect.get(target, field);
      },
    });
    const answer = takes(watched) ? "always" : "never";
    if (wentByTopic) topics[answer].push(topicOf(example));
  }
  return topics;
}

function topicOf(notification: Notification): string {
  const { objectType, kind } = notification;
  return `${objectType} ${kind} ${notification.kind === "propertyChange" ? notification.propertyName : ""}`;
}

function hasTopic(row: SQL, topics: readonly string[]): SQL {
  return sql`(concat(${row}.object_type, ' ', ${row}.kind, ' ', ${row}.property_name) = any(${arrayOf(topics, "text")}))`;
}
