import type { Queryable } from "@/db/client";
import { auditLog } from "@/db/schema/auth";
import type { Actor } from "./actor";
import type { Page, PageQuery } from "./page";
import { inWindow, readPage } from "./page";
import type { Platform } from "./platform";
import { storable } from "./storable";

export type AuditEntry = typeof auditLog.$inferSelect;

/**
 * Notes an admin action in plain words: `audit(tx, actor, "Paused an endpoint", "Endpoint 12")`.
 * Entries are never erased, so a subject holds no secret and nothing of a contact but ids.
 */
export async function audit(tx: Queryable, actor: Actor, action: string, subject: string): Promise<void> {
  await tx.insert(auditLog).values({ actor: actor.name, action, subject: storable(subject) });
}

export async function listAuditEntries({ db }: Platform, query: PageQuery): Promise<Page<AuditEntry>> {
  return readPage(query, (window) => inWindow(db.select().from(auditLog), auditLog.id, window));
}
