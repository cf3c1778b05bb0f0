import type { ReactNode } from "react";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { plural } from "@/lib/platform/words";

/** Their batches are done, so no queue lists them. */
export function UnreadableNotice({ count }: { count: number }): ReactNode {
  if (count === 0) return null;
  return (
    <Notice tone="warn">
      Ratchet could not read <Link href="/batches/items?only=unreadable">{plural(count, "item")}</Link>. What cannot be
      read is stored, but is not in the mirror, and is not tried again by itself.
    </Notice>
  );
}
