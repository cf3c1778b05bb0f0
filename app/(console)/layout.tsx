import type { ReactNode } from "react";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { Link } from "@/app/ui/link";
import { PortalSwitch } from "@/app/ui/portal-controls";
import { ZoneSwitch } from "@/app/ui/zone-controls";
import { viewerZones } from "@/app/zone";
import { listPortalIds } from "@/lib/hubspot/portals";
import { signOutAction } from "./actions";
import { Navigation } from "./navigation";
import { SearchBox } from "./search-box";

export default async function ConsoleLayout({ children }: { children: ReactNode }): Promise<ReactNode> {
  const { context, actor, isAdmin } = await requireRole("support");
  const portalIds = await listPortalIds(context.db);
  return (
    <div className="lg:grid lg:grid-cols-[14rem_minmax(0,1fr)]">
      <a href="#main" className="link fixed top-2 left-2 z-50 not-focus:sr-only rounded-md bg-surface p-2">
        Skip to the content
      </a>
      <aside className="top-0 z-20 border-b bg-surface max-lg:has-data-narrowed:sticky lg:border-r lg:border-b-0">
        <Navigation isAdmin={isAdmin} portalSwitch={<PortalSwitch portalIds={portalIds} />}>
          <div className="flex items-center justify-between gap-1 border-t py-3 pr-3 pl-5">
            <Link href="/account" title="Your account" className="min-w-0 text-xs hover:text-accent">
              <p className="truncate font-medium">{actor.name}</p>
              <p className="text-muted capitalize">{actor.role}</p>
            </Link>
            <ActionForm action={signOutAction} submit="Sign out" variant="quiet" small />
          </div>
        </Navigation>
      </aside>
      <div className="mx-auto w-full max-w-7xl px-4 pb-16 lg:px-8">
        <header className="flex min-h-14 flex-wrap items-center justify-between gap-x-6 gap-y-1.5 py-3">
          <SearchBox />
          <ZoneSwitch {...(await viewerZones())} />
        </header>
        <main id="main" className="flex flex-col gap-5 pt-3">
          {children}
        </main>
      </div>
    </div>
  );
}
