import { sql } from "drizzle-orm";
import { batches } from "@/db/schema/intake";
import { searchCursors, searchTerms } from "@/db/schema/search";
import type { Context, Feature } from "@/lib/features/feature";
import type { Chore } from "@/lib/queue/job";
import { isPending } from "@/lib/queue/queue";
import { eraseTerms, followChanges } from "./write-terms";

/** Requests wait while a page's terms are worked out. */
const RECORDS_AT_ONCE = 500;

/** So many new batches mean that step 1 needs the machine. */
const RUSH = 10;

/** Nothing wakes it, since a search takes in the latest changes by itself. */
export const searchChore: Chore<Context> = {
  name: "search-terms",
  everyMs: 5000,
  async run({ db }) {
    const waiting = await db.execute(sql`select from ${batches} where ${isPending(sql`failures = 0`)} limit ${RUSH}`);
    return waiting.length < RUSH ? followChanges(db, RECORDS_AT_ONCE) : "done";
  },
};

export const searchFeature: Feature = {
  tables: [
    { tables: [searchTerms], erase: (tx, { records }) => eraseTerms(tx, records), prune: "kept", purge: "by-portal" },
    { tables: [searchCursors], erase: "holds-no-values", prune: "kept", purge: "by-portal" },
  ],
  chores: [searchChore],
};
