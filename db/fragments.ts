import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { PgDialect } from "drizzle-orm/pg-core";

type Element = string | number | boolean | Date | null;
type ElementType = "bigint" | "integer" | "text" | "boolean" | "uuid" | "jsonb" | "timestamptz" | "ratchet.kind";

/** With `few`, each value is sent and parsed once, however many rows have it. Postgres finds it at once if its type has one width. */
type Column<Item> = readonly [type: ElementType, read: (item: Item) => Element, hint?: "few"];

/** A whole list as one parameter. Drizzle would otherwise make a parameter of each element. */
export function arrayOf(values: readonly Element[], type: ElementType): SQL {
  // Without escapes, JSON spells a list as Postgres does, and V8 writes it several times quicker than the driver.
  const json = JSON.stringify(values);
  return sql`${sql.param(json.includes("\\") ? values : `{${json.slice(1, -1)}}`)}::${sql.raw(type)}[]`;
}

/** A list as a relation with the given columns: `select * from ${rowsOf(people, { id: ["bigint", (p) => p.id] })}`. */
export function rowsOf<Item>(items: readonly Item[], columns: Record<string, Column<Item>>, alias = "given"): SQL {
  const lists = Object.values(columns).map(([type, read, hint], place) => {
    const [first = null] = items.slice(0, 1).map(read);
    // A value that all rows share, such as the portal, is sent once. The first column gives the number of rows.
    if (place > 0 && items.every((item) => read(item) === first)) return sql`${first}::${sql.raw(type)}`;
    const values = items.map(read);
    // Side by side in a select list, unnest streams its rows; in a from clause it would first store each array's.
    if (!hint) return sql`unnest(${arrayOf(values, type)})`;
    const known = new Map<Element, number>();
    const places = values.map((value) => known.get(value) ?? known.set(value, known.size + 1).size);
    return sql`(${arrayOf([...known.keys()], type)})[unnest(${arrayOf(places, "integer")})]`;
  });
  return sql`(select ${commas(lists)}) as ${sql.identifier(alias)} (${names(Object.keys(columns))})`;
}

/** Renders a large fragment once, rather than at each use. Its values become literals, so it must hold only constants. */
export function prerendered(constant: SQL): SQL {
  return sql.raw(new PgDialect({ casing: "snake_case" }).sqlToQuery(sql`${constant}`.inlineParams()).sql);
}

export function commas(parts: SQLWrapper[]): SQL {
  return sql.join(parts, sql`, `);
}

/** Column names, each prefixed by `alias` if there is one. */
export function names(columns: readonly string[], alias?: string): SQL {
  const prefix = alias ? sql`${sql.identifier(alias)}.` : sql``;
  return commas(columns.map((column) => sql`${prefix}${sql.identifier(column)}`));
}

export function milliseconds(count: number | SQLWrapper): SQL {
  return sql`(${count}::float8 * interval '1 millisecond')`;
}

/** Exact, unlike `to_timestamp`, which goes through fractions of a second. */
export function fromEpochMs(count: number | SQLWrapper): SQL {
  return sql`(timestamptz 'epoch' + ${milliseconds(count)})`;
}

export function toEpochMs(column: string): SQL {
  return sql`floor(extract(epoch from ${sql.identifier(column)}) * 1000)::float8`;
}

/** The condition that a row is of this portal. Without one, every row passes. */
export function isOfPortal(portalId: string | undefined): SQL {
  return portalId === undefined ? sql`true` : sql`portal_id = ${portalId}`;
}

/** A query for each different `value` of a column among the matching rows, by one index probe for each. */
export function distinctValues(table: SQLWrapper, column: SQLWrapper, where: SQL): SQL {
  const first = (after: SQL): SQL => sql`(select ${column} from ${table} where ${where} ${after} order by 1 limit 1)`;
  return sql`
    with recursive found (value) as (
      select ${first(sql``)} union all select ${first(sql`and ${column} > found.value`)} from found where value is not null)
    select value from found where value is not null`;
}
