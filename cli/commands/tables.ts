import { describeTables, MEANING_OF_CURRENT, troubleOf } from "@/lib/features/tables/describe";
import { drizzleModule } from "@/lib/features/tables/drizzle";
import { findReaderRole, grantStatements } from "@/lib/features/tables/reader-role";
import { withExistingDatabase } from "../database";
import { refusal } from "../refusal";
import { table } from "../table";

const NONE = "There are no tables yet. Declare `objects` in ratchet.config.ts, and start Ratchet.";

export function tables({ drizzle }: { drizzle?: boolean }): Promise<void> {
  return withExistingDatabase(async (context) => {
    if (drizzle) {
      const source = await drizzleModule(context.db);
      if (!source) throw refusal("no-tables", NONE);
      return console.log(source);
    }
    const described = await describeTables(context);
    if (described.length === 0) return console.log(NONE);
    const rows = described.map((one) => [`hubspot.${one.name}`, String(one.columns), one.state, troubleOf(one) ?? ""]);
    console.log(table([["Table", "Properties", "State", ""], ...rows]));
    console.log(`\n${MEANING_OF_CURRENT}`);
    console.log(`\nTo let a role read them all:\n${grantStatements(await findReaderRole(context.db))}`);
  });
}
