import { join, relative } from "node:path";
import { showLoading } from "@/cli/show-loading";
import { ensureFirstAdmin } from "@/lib/features/auth/first-admin";
import type { Context } from "@/lib/features/feature";
import { WEBHOOK_PATH } from "@/lib/features/intake/verify";
import { listStoredPortals } from "@/lib/hubspot/credentials";
import { databaseSettingOf, linkTo, usesInngest } from "@/lib/platform/settings";
import { loadUserConfig } from "../configuration";
import { checkNames, checkProcessors } from "../doctor/project-checks";
import { userEnvironment } from "../env-file";
import { PACKAGE_ROOT } from "../paths";
import { stopRequested } from "../signals";
import { type RunningServer, startUp } from "../start-up";
import { table } from "../table";

export async function start(): Promise<void> {
  const stopping = stopRequested();
  const given = userEnvironment();
  const server = await startUp(given, await loadUserConfig(given));
  const ending = new AbortController();
  try {
    for (const check of [checkNames, checkProcessors]) {
      const { status, message } = await check(server.context);
      if (status !== "ok") console.error(message);
    }
    console.log(await notice(server, await ensureFirstAdmin(server.context)));
    showLoading(server.context, ending.signal).catch((error: unknown) =>
      server.context.log.warn({ error }, "could not show the progress"),
    );
    await stopping;
  } finally {
    ending.abort();
    await server.stop();
  }
}

async function notice({ origin, context, psql }: RunningServer, adminLink: string | undefined): Promise<string> {
  const { settings } = context;
  const facts = table([
    ["Console", linkTo(settings, "/")],
    ["Webhook", linkTo(settings, WEBHOOK_PATH)],
    ["Database", psql ?? databaseSettingOf(settings)],
    ["Jobs", usesInngest(settings) ? "Inngest" : "the local driver"],
  ]);
  const steps = (await nextSteps(context, adminLink)).map((step, index) => `  ${index + 1}. ${step}\n`);
  return `\nRatchet is running at ${origin}. Ctrl-C stops it.\n\n${facts}\n${steps.length > 0 ? "\nNext:\n" : ""}${steps.join("")}`;
}

async function nextSteps({ db, settings, config }: Context, adminLink: string | undefined): Promise<string[]> {
  const shipped = (path: string): string => relative(".", join(PACKAGE_ROOT, path));
  const { clientSecretIsGenerated, HUBSPOT_ACCESS_TOKEN: token } = settings;
  const isConnected = Boolean(token) || (await listStoredPortals(db, "connected")).length > 0;
  return [
    config.objects.length > 0 &&
      !isConnected &&
      `To load the objects in your config, connect a portal in the console, or set HUBSPOT_ACCESS_TOKEN in .env and start again:\n     ${shipped("docs/first-day.md")}`,
    adminLink && `Make the first admin, at this one-time link:\n     ${adminLink}`,
    // With credentials the mirror is real, and no place for a sample.
    clientSecretIsGenerated &&
      !isConnected &&
      `Try a batch, from another terminal in this folder:\n     npx ratchet send ${shipped("samples/late-retry.json")}`,
    clientSecretIsGenerated &&
      `Connect HubSpot's webhooks. They are refused until HUBSPOT_CLIENT_SECRET is set:\n     ${shipped("docs/webhooks.md")}`,
  ].filter((step) => typeof step === "string");
}
