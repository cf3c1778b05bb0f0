import { isRatchetError, summarize } from "@/lib/platform/errors";
import { databaseSettingOf } from "@/lib/platform/settings";
import { configureExisting } from "../configuration";
import { requireMigrated, withDatabase } from "../database";
import { type Check, type Diagnosis, fail, ok } from "../doctor/diagnosis";
import {
  checkClock,
  checkDefinitions,
  checkSignatures,
  checkSubscriptions,
  checkToken,
} from "../doctor/hubspot-checks";
import { checkPortals } from "../doctor/portal-checks";
import { checkNames, checkProcessors } from "../doctor/project-checks";
import {
  checkInngest,
  checkJobs,
  checkPublicUrl,
  checkSecret,
  checkServer,
  checkSignOn,
} from "../doctor/server-checks";

const CHECKS: Record<string, Check> = {
  Names: checkNames,
  Processors: checkProcessors,
  Server: checkServer,
  Secret: checkSecret,
  Clock: checkClock,
  Token: checkToken,
  Portals: checkPortals,
  Definitions: checkDefinitions,
  "Public URL": checkPublicUrl,
  "Sign-on": checkSignOn,
  Signatures: checkSignatures,
  Inngest: checkInngest,
  Jobs: checkJobs,
  Subscriptions: checkSubscriptions,
};

export async function doctor(): Promise<void> {
  // Every other check needs these two, so a fault in either ends the visit.
  let subject = "Settings";
  try {
    const configuration = await configureExisting();
    report(subject, ok("All are valid."));
    subject = "Database";
    await withDatabase(configuration, async (context, version) => {
      await requireMigrated(context);
      const place = configuration.hasPrivateCluster
        ? `in ${configuration.dataFolder}`
        : `at ${databaseSettingOf(context.settings)}`;
      report(subject, ok(`PostgreSQL ${version} ${place}, up to date.`));
      for (const [name, check] of Object.entries(CHECKS)) {
        report(name, await check(context).catch((error: unknown) => fail(summarize(error).message)));
      }
    });
  } catch (error) {
    if (!isRatchetError(error)) throw error;
    report(error.code === "invalid-config" ? "Config" : subject, fail(error.message));
  }
}

function report(subject: string, { status, message }: Diagnosis): void {
  const lead = `${status.padEnd(6)}${subject.padEnd(15)}`;
  console.log(lead + message.replaceAll("\n", `\n${" ".repeat(lead.length)}`));
  if (status === "FAIL") process.exitCode = 1;
}
