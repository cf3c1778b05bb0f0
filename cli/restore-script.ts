import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { DEFAULT_GRANTS } from "@/db/default-grants";
import { SHARED_OBJECTS } from "@/db/shared-names";
import { refusal } from "./refusal";

/**
 * A backup as one transaction for `psql`. `pg_restore` cannot load it alone: it would either stop at a grant to a role
 * that the cluster lacks, or leave out every grant, and so open `may_email` and `write` to all.
 */
export async function* restoreScript(pgRestore: string, file: string): AsyncGenerator<string | Buffer> {
  yield `begin;
    create temp table older on commit drop as select oid from (${DEFAULT_GRANTS}) as grants;\n`;

  const reader = spawn(pgRestore, ["--file=-", "--no-owner", "--no-privileges", "--", file], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(reader, "close");
  yield* reader.stdout;
  await closed;
  if (reader.exitCode !== 0) throw refusal("postgres-client", "pg_restore failed. The cause is above.");

  yield "create temp table dumped (place serial, statement text) on commit drop;\n";
  for (const grant of grantsIn(pgRestore, file)) {
    yield `insert into dumped (statement) values ('${grant.replaceAll("'", "''")}');\n`;
  }
  yield `do $$ declare step text; begin
      for step in
        select statement from (${DEFAULT_GRANTS}) as grants where oid not in (select oid from older)
        union all
        select format('revoke execute on function %s from public', oid::regprocedure)
        from (${SHARED_OBJECTS}) as objects where name in ('may_email', 'write') and own
      loop
        execute step;
      end loop;
      for step in select statement from dumped order by place loop
        begin
          execute step;
        exception when undefined_object or insufficient_privilege then
          -- Ratchet remakes its reader role, with these grants.
          continue when step ~ ' ON (SCHEMA hubspot|TABLE hubspot[.].*) TO "?ratchet_reader_';
          raise warning 'Left out (%): %', sqlerrm, step;
        end;
      end loop;
    end $$;
    commit;
    -- A dump holds no statistics, and without them the first queries would be planned blind.
    set client_min_messages = error;
    analyze;\n`;
}

function grantsIn(pgRestore: string, file: string): string[] {
  const options = { encoding: "utf8", maxBuffer: Number.POSITIVE_INFINITY } as const;
  return execFileSync(pgRestore, ["--file=-", "--no-owner", "--schema-only", "--", file], options)
    .split(/^-- Name: /m)
    .filter((entry) => /^.*; Type: (DEFAULT )?ACL;/.test(entry))
    .flatMap((entry) => entry.match(/^(GRANT|REVOKE|ALTER DEFAULT PRIVILEGES) .*;$/gm) ?? []);
}
