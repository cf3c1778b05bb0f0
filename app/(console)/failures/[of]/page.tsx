import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { BadLink, Refused } from "@/app/(console)/refusal";
import { type PageProps, readQuery } from "@/app/query";
import { requireRole } from "@/app/session";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Link } from "@/app/ui/link";
import { PageHeader } from "@/app/ui/page-header";
import { Pager } from "@/app/ui/pager";
import { Table } from "@/app/ui/table";
import { Time } from "@/app/ui/time";
import { failuresSchema } from "@/lib/features/replay/request";
import { pageQuery } from "@/lib/platform/page";
import { plural } from "@/lib/platform/words";
import type { Failure } from "@/lib/queue/failures";
import { listedQueues, listFailures } from "@/lib/queue/failures";
import { groupInWords, oneInWords } from "@/lib/queue/words";
import { ReplayButton } from "../../replays/replay-buttons";
import { aboutEach } from "../about";
import { Frames } from "../frames";
import { NextTry } from "../next-try";

export const metadata = { title: "Failures" };

const BACK = { href: "/failures", label: "Failures" };

const querySchema = failuresSchema.extend(pageQuery.shape);

/** A delivery can have hundreds. Its own page has them all. */
const LATEST_ATTEMPTS = 25;

export default async function FailureGroupPage(props: PageProps<"of">): Promise<ReactNode> {
  const { context, isAdmin } = await requireRole("support");
  const { of } = await props.params;
  const queue = listedQueues(context).find(({ name }) => name === of);
  if (!queue) return <Refused title="Not found" back={BACK} cause="There is no such kind of work." />;
  const searchParams = await props.searchParams;
  const { query, error } = readQuery(querySchema, { limit: "25", ...searchParams, of });
  const page = query && (await listFailures(context, query));
  const about = await aboutEach(context, page?.items ?? []);
  const replayOne = ({ id }: Failure): ReactNode => (
    <ReplayButton
      small
      submit="Replay"
      request={{ kind: "failures", failures: { of, id: Number(id), portalId: query?.portalId } }}
    />
  );
  return (
    <>
      <PageHeader
        scope="portal"
        title={`${groupInWords(queue, query?.owner && (page?.items[0]?.ownerName ?? query.owner))} that failed`}
        description={
          query?.cause && (
            <>
              Cause: <code>{query.cause}</code>
            </>
          )
        }
        back={BACK}
      >
        {isAdmin && page && page.items.length > 0 && (
          <ReplayButton
            request={{ kind: "failures", failures: failuresSchema.parse(query) }}
            submit="Replay all"
            variant="primary"
            confirm="This tries the whole group again now, after any live work."
          />
        )}
      </PageHeader>
      {error && <BadLink path={`/failures/${of}`} cause={error} />}
      {page && (
        <Card flush>
          <Table
            label="Failures"
            rows={page.items}
            rowKey={({ id }) => id}
            columns={[
              {
                header: "Work",
                cell: (failure) => (
                  <>
                    <Link href={failure.path} className="link whitespace-nowrap">
                      {oneInWords(queue, failure.id)}
                    </Link>
                    {about(failure)}
                  </>
                ),
              },
              { header: "Attempts", cell: (failure) => <Attempts failure={failure} /> },
              { header: "Next try", wideOnly: true, cell: ({ nextTryAt }) => <NextTry at={nextTryAt} /> },
              isAdmin && { header: "Replay", hideHeader: true, right: true, cell: replayOne },
            ]}
            empty={<EmptyState icon={CircleCheck} title="Nothing here is failing any more" />}
          />
          <Pager path={`/failures/${of}`} searchParams={searchParams} nextCursor={page.nextCursor} />
        </Card>
      )}
    </>
  );
}

function Attempts({ failure: { attempts } }: { failure: Failure }): ReactNode {
  const newestFirst = [...attempts.entries()].slice(-LATEST_ATTEMPTS).reverse();
  return (
    <details className="wrap-anywhere">
      <summary className="cursor-pointer py-0.5">
        {plural(attempts.length, "attempt")}: <span className="text-muted">{attempts.at(-1)?.error?.message}</span>
      </summary>
      <ol className="mt-2 flex flex-col gap-2 border-l pl-3">
        {newestFirst.map(([index, { at, error }]) => (
          <li key={index}>
            <p className="text-muted text-xs">
              Attempt {index + 1}, <Time at={at} />
            </p>
            {error?.message ?? "It succeeded."}
            <Frames attempts={attempts} index={index} />
          </li>
        ))}
      </ol>
    </details>
  );
}
