"use client";

import { usePathname, useRouter, useSearchParams } from "next/navigation";
import { type ReactNode, startTransition, useOptimistic } from "react";
import { Caret } from "@/app/ui/fields";
import { portalIn } from "./portal-choice";

/** The browser's own list, which can be searched by typing, and is a sheet on a phone. */
export function PortalSwitch({ portalIds }: { portalIds: string[] }): ReactNode {
  const [router, path, query] = [useRouter(), usePathname(), useSearchParams()];
  const [chosen, showChosen] = useOptimistic(portalIn(query) ?? "");
  if (portalIds.length < 2 && !chosen) return null;

  function choose(portalId: string): void {
    const next = new URLSearchParams(query);
    next.delete("cursor");
    if (portalId) next.set("portalId", portalId);
    else next.delete("portalId");
    startTransition(() => {
      showChosen(portalId);
      router.push(next.size > 0 ? `${path}?${next}` : path, { scroll: false });
    });
  }

  return (
    <div data-narrowed={chosen || undefined} className="relative min-w-0 flex-1 lg:basis-full">
      <select
        aria-label="Narrow to a portal"
        value={chosen}
        onChange={(event) => choose(event.target.value)}
        className={`control truncate ${chosen ? "border-accent bg-accent-soft font-medium text-accent" : ""}`}
      >
        <option value="">All portals</option>
        {portalIds.map((id) => (
          <option key={id} value={id}>
            {id}
          </option>
        ))}
        {chosen && !portalIds.includes(chosen) && <option value={chosen}>{chosen} (unknown)</option>}
      </select>
      <Caret />
    </div>
  );
}

const SCOPES = {
  portal: (portalId: string) => `Narrowed to portal ${portalId}.`,
  installation: (portalId: string) => `This page is about the whole installation, not only portal ${portalId}.`,
  item: () => "This page is the same whichever portal is chosen.",
};

export type PageScope = keyof typeof SCOPES;

/** While a portal is chosen, says what that means for this page. */
export function ScopeNote({ scope }: { scope: PageScope }): ReactNode {
  const query = useSearchParams();
  const portalId = portalIn(query);
  if (!query.get("portalId")?.trim()) return null;
  return (
    <p className={`mt-1 font-medium text-xs ${portalId && scope === "portal" ? "text-accent" : "text-warn"}`}>
      {portalId ? SCOPES[scope](portalId) : "The portal in this link is not a whole number, so nothing is narrowed."}
    </p>
  );
}

/** For a form that leads to another page, so that the chosen portal goes with it. */
export function KeepPortal(): ReactNode {
  const portalId = portalIn(useSearchParams());
  return portalId && <input type="hidden" name="portalId" value={portalId} />;
}
