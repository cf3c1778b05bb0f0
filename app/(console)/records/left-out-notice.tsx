import type { ReactNode } from "react";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import type { LeftOut } from "@/lib/features/records/left-out";

export function LeftOutNotice({ batchIds, isBehind }: LeftOut): ReactNode {
  return (
    <>
      {batchIds.length > 0 && (
        <Notice tone="warn" title="A change may be missing here">
          HubSpot sent it, but Ratchet could not take it in.{" "}
          {batchIds.map((id) => (
            <Link key={id} href={`/batches/${id}`} className="link mr-2">
              Batch {id}
            </Link>
          ))}
        </Notice>
      )}
      {isBehind && (
        <Notice tone="warn" title="The latest changes may be missing here">
          Ratchet has yet to read <Link href="/batches?only=waiting">some batches</Link> from HubSpot.
        </Notice>
      )}
    </>
  );
}
