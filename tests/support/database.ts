import { randomUUID } from "node:crypto";
import postgres from "postgres";
import { inject, onTestFinished } from "vitest";
import { parseConfig } from "@/lib/config/parse-config";
import { parseSettings } from "@/lib/platform/settings";
import { closeContext, createContext } from "@/lib/ratchet";
import { TEST_ENVIRONMENT } from "./settings";

const admin = postgres(`${inject("clusterUrl")}postgres`, { max: 4 });

/** The URL of a database that lasts as long as the current test; migrated, unless `options` say otherwise. */
export async function newDatabase(options = "template migrated strategy file_copy") {
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  await admin.unsafe(`create database ${name} ${options}`);
  onTestFinished(() => admin.unsafe(`drop database ${name} with (force)`));
  return inject("clusterUrl") + name;
}

/** A context on a database of its own. `context.sql` is the driver's tag, for looking at rows and shifting times. */
export async function newContext(environment = {}, givenConfig = {}) {
  const DATABASE_URL = environment.DATABASE_URL ?? (await newDatabase());
  const context = createContext(
    parseSettings({ ...TEST_ENVIRONMENT, ...environment, DATABASE_URL }),
    parseConfig(givenConfig),
  );
  onTestFinished(() => closeContext(context));
  return Object.assign(context, { sql: context.db.$client });
}

/** A user's transaction that has run `statement` and stays open until the function that this returns is called. */
export async function leaveOpen({ sql }, statement) {
  const session = await sql.reserve();
  let isOpen = true;
  const end = async () => {
    if (!isOpen) return;
    isOpen = false;
    await session.unsafe("rollback");
    session.release();
  };
  onTestFinished(end);
  await session.unsafe(`begin; ${statement}`);
  return end;
}
