import { sql } from "drizzle-orm";
import type { PgDatabase } from "drizzle-orm/pg-core";
import { drizzle, PostgresJsDatabase, type PostgresJsQueryResultHKT, PostgresJsSession } from "drizzle-orm/postgres-js";
import postgres from "postgres";
import { acceptValues, OneTripDialect, sendBytesAsText } from "./dialect";
import { driverUrl } from "./url";

/** A pool. */
export type Database = PostgresJsDatabase & { $client: postgres.Sql };
/** A pool or a transaction, for code that works in either. */
export type Queryable = PgDatabase<PostgresJsQueryResultHKT>;

export interface PoolLimits {
  connections: number;
  /** The longest that a query may wait and run. It also ends a wait on a connection that has gone silent. */
  timeoutSeconds: number;
}

/** Opens a pool that keeps no session state, so that it also works behind a transaction pooler. */
export function connect(url: string, { connections, timeoutSeconds }: PoolLimits): Database {
  const client = postgres(driverUrl(url), {
    max: connections,
    max_pipeline: 1,
    prepare: false,
    connect_timeout: Math.min(timeoutSeconds, 10),
    queue_timeout: timeoutSeconds,
    query_timeout: timeoutSeconds,
    cancel_timeout: Math.min(timeoutSeconds / 5, 5),
    idle_timeout: 300,
    // While it backs off, a pool answers with its last error. A longer wait would call the database away when it is back.
    backoff: () => 0.02,
    onnotice: (): void => {},
    connection: { application_name: "ratchet" },
  });
  // This call sets up the client's parsers for Drizzle. It takes no dialect, so the database is put together here.
  drizzle(client);
  acceptValues(client);
  sendBytesAsText(client);
  const dialect = new OneTripDialect(client);
  const session = new PostgresJsSession(client, dialect, undefined);
  return Object.assign(new PostgresJsDatabase(dialect, session, undefined), { $client: client });
}

/** For queries that read far less than the planner can tell. It would spend half a second compiling them. */
export function withoutJit<Result>(db: Queryable, read: (tx: Queryable) => Promise<Result>): Promise<Result> {
  return db.transaction(async (tx) => {
    await tx.execute(sql`set local jit = off`);
    return read(tx);
  });
}
