import { sql } from "drizzle-orm";
import { z } from "zod";
import { chores } from "@/db/schema/jobs";
import { callbackUrl, discover, providerOf } from "@/lib/features/auth/provider";
import type { Context } from "@/lib/features/feature";
import { getBacklogAge } from "@/lib/features/intake/list-batches";
import { WEBHOOK_PATH } from "@/lib/features/intake/verify";
import { checkBeforeWebhooks } from "@/lib/features/subscriptions/before-webhooks";
import { localOrigin, usesInngest } from "@/lib/platform/settings";
import { formatDuration } from "@/lib/platform/words";
import { findLockedTable, findTroubles, OVERDUE_SECONDS, troubleInWords } from "@/lib/queue/health";
import { type Diagnosis, fail, ok, probe, warn } from "./diagnosis";

const healthy = z.object({ ok: z.literal(true) });

async function healthProblem(origin: string): Promise<string | undefined> {
  const reply = await probe(`${origin}/api/health`);
  if (!reply) return `Nothing answers at ${origin}.`;
  if (healthy.safeParse(await reply.json().catch(() => undefined)).success) return undefined;
  return `${origin}/api/health answers ${reply.status}, and not as a healthy Ratchet does.`;
}

export async function checkServer({ settings }: Context): Promise<Diagnosis> {
  const origin = localOrigin(settings);
  const problem = await healthProblem(origin);
  return problem ? warn(`${problem} Unless it runs elsewhere, start it: ratchet start.`) : ok(`Running at ${origin}.`);
}

export async function checkPublicUrl(context: Context): Promise<Diagnosis> {
  const url = context.settings.RATCHET_PUBLIC_URL;
  const before = await checkBeforeWebhooks(context);
  if (before)
    return (before.state === "polled" ? ok : warn)(`Not set. ${before.message} Webhooks need RATCHET_PUBLIC_URL.`);
  if (!url) return warn("Not set. Set RATCHET_PUBLIC_URL to the https address at which HubSpot reaches this server.");
  const problem = await healthProblem(url);
  if (problem) return fail(`${problem} Check that Ratchet and its tunnel or proxy run, with no redirect or login.`);
  if (!url.startsWith("https:")) return warn("HubSpot calls only https. Put a tunnel or a proxy with TLS in front.");
  return ok(`${url}${WEBHOOK_PATH} is reachable from here.`);
}

/** Its alert cannot leave the server, since the channels are among the secrets. */
export async function checkSecret(context: Context): Promise<Diagnosis> {
  for (const { kind, find } of context.features.flatMap((feature) => feature.watches ?? [])) {
    const finding = kind === "secret-changed" && (await find(context));
    if (finding) return fail(`${finding.title}. ${finding.advice}`);
  }
  return ok("RATCHET_SECRET opens every stored secret.");
}

export async function checkSignOn({ settings }: Context): Promise<Diagnosis> {
  const provider = providerOf(settings);
  if (!provider) return ok("Not in use: people sign in with passwords.");
  await discover(provider);
  return ok(`${provider.issuer} answers. Its client must have the redirect URI ${callbackUrl(settings)}.`);
}

export async function checkInngest({ settings }: Context): Promise<Diagnosis> {
  if (!usesInngest(settings)) return ok("Not in use: the local driver runs the jobs.");
  const { INNGEST_BASE_URL, INNGEST_DEV } = settings;
  const devServer = INNGEST_DEV === "1" ? "http://127.0.0.1:8288" : INNGEST_DEV;
  const url = INNGEST_BASE_URL ?? devServer ?? "https://api.inngest.com";
  const reply = await probe(`${url}/health`);
  if (reply && reply.status < 500) return ok(`It answers at ${url}.`);
  return fail(`It does not answer at ${url}. Start it, or mend INNGEST_BASE_URL. Batches are stored, and wait.`);
}

/** Judges the driver by its work, which also shows wrong keys, or an Inngest that cannot call back. */
export async function checkJobs(context: Context): Promise<Diagnosis> {
  const lock = await findLockedTable(context.db);
  if (lock) return fail(`Work is waiting: ${lock}. Let that transaction finish, or end it.`);
  const problems = await findOverdueWork(context);
  for (const queue of context.queues) {
    for (const trouble of await findTroubles(context.db, queue)) {
      const where = trouble.state === "failing" ? `${queue.page} in the console` : "the server's log";
      problems.push(`${troubleInWords(queue, trouble)}. See ${where}.`);
    }
  }
  return problems.length > 0 ? fail(problems.join("\n")) : ok("No work is overdue, failing or stuck.");
}

async function findOverdueWork(context: Context): Promise<string[]> {
  const [chore] = await context.db
    .select({ late: sql<number | null>`extract(epoch from now() - min(${chores.dueAt}))::float8` })
    .from(chores);
  const late = Math.max(await getBacklogAge(context), chore?.late ?? 0);
  if (late < OVERDUE_SECONDS) return [];
  const mend = usesInngest(context.settings)
    ? "Check Inngest's keys, and that it can call /api/inngest at INNGEST_SERVE_ORIGIN or RATCHET_PUBLIC_URL."
    : "Check that Ratchet is running, and see the console's failures page.";
  return [`Work has waited for ${formatDuration(late * 1000)}. ${mend}`];
}
