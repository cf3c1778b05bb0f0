import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Card } from "@/app/ui/card";
import { Link } from "@/app/ui/link";
import { Time } from "@/app/ui/time";
import type { Alert } from "@/lib/features/alerts/list-alerts";

/** A line for each, which leads to where it can be mended. */
export function OpenAlerts({ alerts }: { alerts: Alert[] }): ReactNode {
  return (
    <Card flush title="Open alerts" actions={<Link href="/alerts">See what to do</Link>}>
      <ul className="divide-y text-[13px]">
        {alerts.map(({ id, title, path, createdAt }) => (
          <li key={id} className="flex items-center gap-2.5 px-4 py-2">
            <TriangleAlert aria-hidden className="size-4 shrink-0 text-bad" />
            <Link href={path} className="wrap-anywhere flex-1 font-medium hover:underline">
              {title}
            </Link>
            <span className="text-muted">
              <Time at={createdAt} relative />
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
