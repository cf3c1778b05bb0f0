import { and, eq, isNotNull, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import { alertKinds, alerts, episodes } from "@/db/schema/alerts";
import type { AlertKind, Context } from "@/lib/features/feature";
import { inWindow, newest, type Page, type PageQuery, type PageWindow, readPage } from "@/lib/platform/page";

export const alertSchema = z.object({
  id: z.string(),
  kind: z.enum(alertKinds),
  failures: z.number().nullable().describe("The failures in a row that it reports, if it is about a streak"),
  createdAt: z.date(),
  open: z.boolean().describe("Whether it is the latest word on something that is still wrong"),
  title: z.string(),
  advice: z.string(),
  path: z.string().describe("The console's page for it"),
});

export type Alert = z.infer<typeof alertSchema>;

/** The kinds whose subject, if they have one, is a portal's id. */
const PORTAL_KINDS: AlertKind[] = ["drift", "erasure-spread", "portal-disconnected"];

/** The condition that an alert or an episode is about this portal. */
export function isAboutPortal(portalId: string): SQL {
  return sql`(kind in ${PORTAL_KINDS} and subject = ${portalId})`;
}

/** The condition that an alert names no portal but this one. */
function concerns(portalId: string | undefined): SQL | undefined {
  if (portalId === undefined) return undefined;
  return sql`(${alerts.kind} not in ${PORTAL_KINDS} or ${alerts.subject} in ('', ${portalId}))`;
}

export async function listAlerts(context: Context, query: PageQuery, portalId?: string): Promise<Page<Alert>> {
  return readPage(query, (window) => selectAlerts(context, window, concerns(portalId)));
}

/** The latest alert about each thing that is wrong now. */
export function listOpenAlerts(context: Context, portalId?: string): Promise<Alert[]> {
  return selectAlerts(context, newest(100), and(isNotNull(episodes.alertId), concerns(portalId)));
}

async function selectAlerts({ db }: Context, window: PageWindow, where?: SQL): Promise<Alert[]> {
  const withEpisode = db.select().from(alerts).leftJoin(episodes, eq(episodes.alertId, alerts.id));
  const rows = await inWindow(withEpisode, alerts.id, window, where);
  return rows.map((row) =>
    alertSchema.parse({ ...row.alerts, id: String(row.alerts.id), open: row.episodes !== null }),
  );
}
