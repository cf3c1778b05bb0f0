import type { ReactNode } from "react";
import { refusal } from "@/app/(console)/refusal";
import { readQuery, type SearchParams } from "@/app/query";
import { Status } from "@/app/ui/badge";
import { Card } from "@/app/ui/card";
import { Field } from "@/app/ui/fields";
import { FilterForm } from "@/app/ui/filter-form";
import { Notice } from "@/app/ui/notice";
import { Table } from "@/app/ui/table";
import type { Context } from "@/lib/features/feature";
import { previewSubject, subjectSchema } from "@/lib/features/privacy/subject";
import { plural } from "@/lib/platform/words";
import { getRecordCards } from "@/lib/store/get-record";
import { keyText } from "@/lib/store/record-keys";
import { IdLink, RecordLink } from "../records/record-link";
import { PersonActions } from "./person-actions";

interface Props {
  context: Context;
  given: SearchParams;
}

export function FindPerson({ context, given }: Props): ReactNode {
  return (
    <>
      <Card
        title="Export or erase a person"
        description="Find them by any address that they have had, or use the buttons on a contact's page."
      >
        <FilterForm path="/privacy" submit="Find">
          <Field
            className="col-span-2"
            name="email"
            label="Email address"
            defaultValue={String(given.email ?? "")}
            required
          />
        </FilterForm>
      </Card>
      {given.email && <Held context={context} given={given} />}
    </>
  );
}

async function Held({ context, given }: Props): Promise<ReactNode> {
  const { query, error } = readQuery(subjectSchema, given);
  if (!query) return <Notice tone="bad">{error}</Notice>;
  const held = await previewSubject(context, query).catch(refusal);
  if (typeof held === "string") return <Notice tone="neutral">{held}</Notice>;

  const erased = held.contacts.filter(({ status }) => status === "erased");
  const contacts = held.contacts.filter(({ status }) => status !== "erased");
  const cards = await getRecordCards(context.db, contacts);
  const items = held.items > 0 ? ` ${plural(held.items, "item")} that Ratchet has not placed will be included.` : "";
  return (
    <>
      {held.warning && <Notice tone="bad">{held.warning}</Notice>}
      {erased.length > 0 && (
        <Card
          flush
          title="Erased"
          description="Once scrubbing is done, only ids and times are left, and a hash of the address so that its opt-outs still count."
        >
          <Table
            label="Erased contacts with this address"
            rows={erased}
            rowKey={(contact) => keyText(contact)}
            columns={[
              { header: "Record", cell: (contact) => <IdLink record={contact} /> },
              { header: "Portal", cell: ({ portalId }) => portalId, wideOnly: true },
              { header: "Scrubbing", cell: ({ scrubbing }) => scrubbing && <Status of={scrubbing} /> },
            ]}
          />
        </Card>
      )}
      {held.holdsMore && (
        <Card
          flush
          title="What Ratchet holds"
          description={`Check that these are all the same person. If not, open the right one and act there.${items}`}
          actions={<PersonActions subject={query} />}
        >
          <Table
            label="Contacts with this address"
            rows={contacts}
            rowKey={(contact) => keyText(contact)}
            columns={[
              { header: "Record", cell: (contact) => <RecordLink to={contact} cards={cards} /> },
              {
                header: "Latest address",
                cell: ({ email }) => <span className="wrap-anywhere">{email ?? "None"}</span>,
              },
              { header: "Portal", cell: ({ portalId }) => portalId, wideOnly: true },
              { header: "Status", cell: ({ status }) => <Status of={status} /> },
            ]}
            empty={<p className="p-4 text-muted">No {erased.length > 0 && "other "}contact has had this address.</p>}
          />
        </Card>
      )}
    </>
  );
}
