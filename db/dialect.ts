import { isUtf8 } from "node:buffer";
import type { QueryWithTypings, SQL } from "drizzle-orm";
import { PgDialect } from "drizzle-orm/pg-core";
import type postgres from "postgres";

const BYTEA = 17;
const TIMESTAMPTZ = 1184;
/** Leaves it to the server to work out the type from the query, just as giving none does. */
const UNKNOWN = 705;

/**
 * Gives plain parameters a type. For one without, the driver first asks the server and only then sends the values,
 * which doubles the round trips of every statement that is not prepared; and behind a pooler none can be.
 */
export class OneTripDialect extends PgDialect {
  constructor(private readonly client: postgres.Sql) {
    super({ casing: "snake_case" });
  }

  override sqlToQuery(statement: SQL, invokeSource?: "indexes"): QueryWithTypings {
    const query = super.sqlToQuery(statement, invokeSource);
    return { ...query, params: query.params.map((value) => this.typed(value)) };
  }

  private typed(value: unknown): unknown {
    if (value instanceof Uint8Array) return this.client.typed(value, BYTEA);
    if (value instanceof Date) return this.client.typed(value.toISOString(), TIMESTAMPTZ);
    // How to spell an array or an object depends on the type that the server expects, so the driver has to ask.
    return typeof value === "object" ? value : this.client.typed(value ?? null, UNKNOWN);
  }
}

const JSON_TYPES = [114, 3802];
/** Arrays of date, timestamp, timestamptz and numeric. */
const ARRAY_TYPES = [1182, 1115, 1185, 1231];

/** Drizzle leaves values of these types as they are, since its columns make text of them. Plain SQL has no columns. */
export function acceptValues({ options: { serializers } }: postgres.Sql): void {
  for (const type of JSON_TYPES) serializers[type] = (value) => (typeof value === "string" ? value : toJson(value));
  for (const type of ARRAY_TYPES) {
    serializers[type] = (value) => (Array.isArray(value) ? `{${toJson(value).slice(1, -1)}}` : value);
  }
}

/** The driver sends bytes in hex. Those that are text can go as they are, at half the size and a third of the cost. */
export function sendBytesAsText({ options: { serializers } }: postgres.Sql): void {
  const inHex = serializers[BYTEA];
  serializers[BYTEA] = (value) => {
    if (!Buffer.isBuffer(value) || !isUtf8(value) || value.includes(0)) return inHex?.(value);
    return value.includes("\\") ? value.toString().replaceAll("\\", "\\\\") : value;
  };
}

function toJson(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? String(part) : part));
}
