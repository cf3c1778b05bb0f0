import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { ButtonLink } from "@/app/ui/button";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { PageHeader } from "@/app/ui/page-header";
import { isRatchetError } from "@/lib/platform/errors";
import { idSchema } from "@/lib/platform/schemas";

/** For `.catch`: gives the message of a fault that Ratchet expects, and lets any other through. */
export function refusal(error: unknown): string {
  if (isRatchetError(error)) return error.message;
  throw error;
}

/** What a page's `[id]` names, or why it names nothing. */
export async function findById<Thing>(typed: string, get: (id: number) => Promise<Thing>): Promise<Thing | string> {
  const id = idSchema.safeParse(typed).data;
  return id === undefined ? "The id in this link must be a whole number of at most 15 digits." : get(id).catch(refusal);
}

interface RefusedProps {
  title: string;
  back: { href: string; label: string };
  cause: string;
}

/** A whole page that says why it cannot show what was asked for. */
export function Refused({ title, back, cause }: RefusedProps): ReactNode {
  return (
    <>
      <PageHeader title={title} />
      <Card>
        <div role="alert">
          {" "}
          <EmptyState
            icon={SearchX}
            title={cause}
            action={<ButtonLink href={back.href}>Go to {back.label}</ButtonLink>}
          />
        </div>
      </Card>
    </>
  );
}

/** In place of a list whose query string cannot be used. `path` is the list without one. */
export function BadLink({ path, cause }: { path: string; cause: string }): ReactNode {
  return (
    <Notice tone="bad" title="This link cannot be followed">
      {cause} <Link href={path}>Start from the newest</Link>
    </Notice>
  );
}
