import { isIP } from "node:net";
import { createTransport } from "nodemailer";
import { z } from "zod";
import { resolveAllowed } from "@/lib/platform/address-guard";
import { within } from "@/lib/platform/durations";
import type { ErrorSummary } from "@/lib/platform/errors";
import { hasCode } from "@/lib/platform/errors";
import { describeNetworkFault, type Exchange, post } from "@/lib/platform/post";
import { unseal } from "@/lib/platform/secrets";
import type { Settings } from "@/lib/platform/settings";
import { linkTo } from "@/lib/platform/settings";
import type { SmtpChannel } from "./channel-schema";
import { newChannelSchema } from "./channel-schema";
import type { NewAlert } from "./episodes";

const SMTP_WITHIN_MS = 15_000;

const SMTP_REFUSALS: Record<string, string> = {
  EAUTH: "The mail server refused the user name or password.",
  EENVELOPE: "The mail server refused the sender.",
  EMESSAGE: "The mail server refused the message.",
  ESOCKET: "The mail server could not be reached, or its certificate is not valid. Check the host, port and security.",
};

/** An alert as a channel gets it. */
export interface Message extends Pick<NewAlert, "title" | "advice" | "path"> {
  kind: NewAlert["kind"] | "test";
  failures: number | null;
  createdAt: Date;
}

/** `refused` lists the recipients who did not get a mail that others did. */
export type AlertSent = Exchange & { refused?: string[] };

/** Sends a message to the channel with these sealed settings; a mail goes `onlyTo` these recipients, if given. */
export async function sendAlert(
  settings: Settings,
  sealed: string,
  message: Message,
  onlyTo?: string[],
): Promise<AlertSent> {
  const channel = newChannelSchema.parse(JSON.parse(unseal(settings, sealed)));
  const { kind, failures, title, advice, path, createdAt } = message;
  // A channel that was down gets its alerts late, so each says when it was raised.
  const lines = [
    advice,
    linkTo(settings, path),
    `Raised at ${createdAt.toISOString().slice(0, 19).replace("T", " ")} UTC.`,
  ];
  const subject = `Ratchet: ${title}`;
  if (channel.kind === "smtp")
    return mail(settings, { ...channel, to: onlyTo ?? channel.to }, subject, lines.join("\n\n"));
  const text = escapeForSlack([subject, ...lines].join("\n"));
  return post(settings, channel.url, JSON.stringify({ text, mrkdwn: false, kind, failures, createdAt }));
}

/** Slack reads these three as the start of a link or a mention, even with formatting off. */
function escapeForSlack(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

async function mail(settings: Settings, channel: SmtpChannel, subject: string, text: string): Promise<AlertSent> {
  const { host, port, user, password, from, to, security = port === 465 ? "tls" : "starttls" } = channel;
  const started = Date.now();
  try {
    const addresses = await resolveAllowed(settings, host);
    const transport = createTransport({
      // Only one address is tried, and more hosts lack a route for IPv6 than for IPv4.
      host: addresses.sort((a, b) => a.family - b.family)[0]?.address,
      servername: isIP(host) ? undefined : host,
      port,
      secure: security === "tls",
      requireTLS: security === "starttls",
      ignoreTLS: security === "none",
      auth: user ? { user, pass: password } : undefined,
      connectionTimeout: SMTP_WITHIN_MS,
      socketTimeout: SMTP_WITHIN_MS,
    });
    const { rejected } = await within(SMTP_WITHIN_MS, transport.sendMail({ from, to, subject, text }));
    const ms = Date.now() - started;
    const refused = rejected.map(String);
    return refused.length > 0 ? { ms, refused, error: refusalOf(refused, " The other recipients got it.") } : { ms };
  } catch (error) {
    return { ms: Date.now() - started, error: describeSmtpFault(error) };
  }
}

function refusalOf(recipients: string[], more = ""): ErrorSummary {
  return { code: "EENVELOPE", message: `The mail server refused ${recipients.join(", ")}.${more}` };
}

const everyRecipientRefused = z.object({ rejected: z.array(z.string()).min(1) });

function describeSmtpFault(error: unknown): ErrorSummary {
  const { data } = everyRecipientRefused.safeParse(error);
  if (data) return refusalOf(data.rejected);
  const code = hasCode(error) ? error.code : "";
  const message = SMTP_REFUSALS[code];
  return message ? { code, message } : describeNetworkFault(error);
}
