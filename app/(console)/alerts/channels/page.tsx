import { BellRing } from "lucide-react";
import type { ReactNode } from "react";
import { requireRole } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { Card } from "@/app/ui/card";
import { EmptyState } from "@/app/ui/empty-state";
import { Field, FieldGrid, Select } from "@/app/ui/fields";
import { PageHeader } from "@/app/ui/page-header";
import { Table } from "@/app/ui/table";
import type { Channel } from "@/lib/features/alerts/channel-schema";
import { listChannels } from "@/lib/features/alerts/channels";
import { plural } from "@/lib/platform/words";
import { add, remove, rename, sendTest } from "../actions";

export const metadata = { title: "Alert channels" };

const SECURITY = [
  ["", "Encrypted, to suit the port"],
  ["starttls", "STARTTLS"],
  ["tls", "TLS"],
  ["none", "Not encrypted"],
] as const;

export default async function ChannelsPage(): Promise<ReactNode> {
  const { context } = await requireRole("admin");
  return (
    <>
      <PageHeader
        back={{ href: "/alerts", label: "Alerts" }}
        title="Channels"
        description="Every new alert goes to every channel. What a channel misses is sent once it works again."
      />
      <Card flush>
        <Table
          label="Channels"
          rows={await listChannels(context)}
          rowKey={({ id }) => id}
          columns={[
            { header: "Channel", cell: (channel) => <ChannelCell {...channel} /> },
            {
              header: "Actions",
              hideHeader: true,
              right: true,
              cell: ({ id }) => (
                <div className="flex flex-wrap justify-end gap-2">
                  <ActionForm small action={sendTest} submit="Send a test" values={{ id }} />
                  <ActionForm
                    small
                    variant="danger"
                    action={remove}
                    submit="Delete"
                    values={{ id }}
                    confirm="It will get no more alerts."
                  />
                </div>
              ),
            },
          ]}
          empty={
            <EmptyState icon={BellRing} title="No channels yet">
              Add one below, so that you hear of trouble without opening the console.
            </EmptyState>
          }
        />
      </Card>
      <div className="grid items-start gap-4 lg:grid-cols-2">
        <Card title="Slack, or another webhook">
          <ActionForm action={add} submit="Add webhook" values={{ kind: "webhook" }}>
            <NameField example="Slack #ops" />
            <Field
              name="url"
              label="URL"
              required
              inputMode="url"
              autoComplete="off"
              placeholder="https://hooks.slack.com/services/…"
              hint="In Slack, add an incoming webhook to a channel and copy its URL."
            />
          </ActionForm>
        </Card>
        <Card title="Email">
          <ActionForm action={add} submit="Add email" values={{ kind: "smtp" }}>
            <NameField example="On call" />
            <Field name="to" label="To" required inputMode="email" hint="Put commas between addresses." />
            <FieldGrid>
              <Field name="from" label="From" required inputMode="email" />
              <Field name="host" label="SMTP server" required placeholder="smtp.example.com" />
              <Field name="port" label="Port" inputMode="numeric" placeholder="587" />
              <Select name="security" label="Security" options={SECURITY} />
              <Field name="user" label="User name" autoComplete="off" />
              <Field name="password" label="Password" type="password" autoComplete="new-password" />
            </FieldGrid>
          </ActionForm>
        </Card>
      </div>
    </>
  );
}

function ChannelCell({ id, version, kind, name, label, error, waiting }: Channel): ReactNode {
  return (
    <div className="wrap-anywhere">
      {name && <p className="font-medium">{name}</p>}
      <p>
        {kind === "smtp" ? "Email to" : "Webhook at"} {label}
      </p>
      {error && (
        <p className="text-bad text-xs">
          {error} {plural(waiting, "alert waits", "alerts wait")}.
        </p>
      )}
      <details className="max-w-xs">
        <summary className="cursor-pointer py-1 text-muted text-xs">Rename</summary>
        <ActionForm small action={rename} submit="Save" values={{ id }} version={version}>
          <Field name="name" label="New name" maxLength={100} defaultValue={name ?? ""} />
        </ActionForm>
      </details>
    </div>
  );
}

function NameField({ example }: { example: string }): ReactNode {
  return <Field name="name" label="Name" autoComplete="off" maxLength={100} placeholder={example} hint="Optional." />;
}
