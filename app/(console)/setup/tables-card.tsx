import type { ReactNode } from "react";
import { Badge, type Tone } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { CodeBlock } from "@/app/ui/code-block";
import { Link } from "@/app/ui/link";
import { Table } from "@/app/ui/table";
import type { Context } from "@/lib/features/feature";
import type { TableDescription } from "@/lib/features/tables/describe";
import { describeTables, MEANING_OF_CURRENT, troubleOf } from "@/lib/features/tables/describe";
import { findReaderRole, grantStatements } from "@/lib/features/tables/reader-role";
import { capitalised, formatCount, plural } from "@/lib/platform/words";
import { recordPath } from "../records/record-link";

const TONES: Record<TableDescription["state"], Tone> = {
  current: "good",
  behind: "accent",
  delayed: "warn",
  taken: "bad",
};

export async function TablesCard({ context }: { context: Context }): Promise<ReactNode> {
  const [tables, role] = await Promise.all([describeTables(context), findReaderRole(context.db)]);
  if (tables.length === 0) return null;
  return (
    <Card
      title="Tables"
      description={`${MEANING_OF_CURRENT} A value that does not fit its column is null there, and stays on its record.`}
      flush
    >
      <Table
        label="Tables in the schema hubspot"
        rows={tables}
        rowKey={({ name, objectType }) => `${name} ${objectType}`}
        columns={[
          {
            header: "Table",
            cell: ({ name }) => (
              <code>
                hubspot.
                <wbr />
                {name}
              </code>
            ),
          },
          {
            header: "State",
            cell: (table) => (
              <>
                <Badge tone={TONES[table.state]}>{capitalised(table.state)}</Badge>
                <p className="text-muted">{troubleOf(table)}</p>
              </>
            ),
          },
          {
            header: "Properties",
            wideOnly: true,
            cell: ({ columns, overflowing }) =>
              `${plural(columns, "column")}${overflowing > 0 ? `, and ${formatCount(overflowing)} in “more”` : ""}`,
          },
          { header: "Values that do not fit", cell: (table) => <MisfitList table={table} /> },
        ]}
      />
      <div className="flex flex-col gap-2 border-t p-4">
        <p className="text-muted">To let a Postgres role read them all, and later ones too:</p>
        <CodeBlock label="the grant">{grantStatements(role)}</CodeBlock>
      </div>
    </Card>
  );
}

function MisfitList({ table: { misfits, objectType } }: { table: TableDescription }): ReactNode {
  if (misfits.length === 0) return <span className="text-muted">None</span>;
  return (
    <ul className="wrap-anywhere">
      {misfits.map(({ property, type, count, example }) => (
        <li key={property}>
          <code>{property}</code> ({type}): {plural(count, "value")}, as on{" "}
          <Link href={recordPath({ ...example, objectType })} className="link">
            record {example.objectId}
          </Link>
        </li>
      ))}
    </ul>
  );
}
