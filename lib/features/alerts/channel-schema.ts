import { z } from "zod";
import { destinationNameSchema, destinationSchema } from "@/lib/platform/post";
import { versionSchema } from "@/lib/platform/version";

/** A mail program copies an address as `Ada King <ada@example.com>`. */
const withoutNames = (text: string): string => text.replace(/("[^"]{0,100}" *|[^,;<>@"]{0,100})<([^<>]*)>/g, " $2 ");

const address = z
  .string()
  .overwrite(withoutNames)
  .trim()
  .pipe(z.email({ pattern: z.regexes.html5Email, error: "must be an email address" }));

const NO_PORT = "must be a whole number from 1 to 65535";

const name = destinationNameSchema.optional();

const webhook = z.object({ kind: z.literal("webhook"), name, url: destinationSchema });

const smtp = z.object({
  kind: z.literal("smtp"),
  name,
  host: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.union([z.hostname(), z.ipv6()], "must be a host's name or address, without a port")),
  port: z.coerce.number(NO_PORT).int(NO_PORT).min(1, NO_PORT).max(65535, NO_PORT).default(587),
  security: z.enum(["starttls", "tls", "none"]).optional().describe("tls on port 465, else starttls, if left out"),
  user: z.string().trim().max(500).optional(),
  password: z.string().max(2000).optional(),
  from: address,
  to: z.preprocess(
    (given) =>
      typeof given === "string"
        ? withoutNames(given)
            .split(/[\s,;]+/)
            .filter(Boolean)
        : given,
    z.array(address).min(1, "must list an address").max(20, "must list at most 20 addresses"),
  ),
});

export const newChannelSchema = z.discriminatedUnion("kind", [webhook, smtp], "must be webhook or smtp");
export type NewChannel = z.infer<typeof newChannelSchema>;
export type SmtpChannel = z.infer<typeof smtp>;

export const renamingSchema = z.object({
  version: versionSchema,
  name: destinationNameSchema.describe("null removes it"),
});
export type Renaming = z.infer<typeof renamingSchema>;

export const channelSchema = z.object({
  id: z.coerce.string<number>(),
  version: z.number().describe("Goes up with each change of its name"),
  kind: z.enum(["webhook", "smtp"]),
  name: z.string().nullable(),
  label: z.string().describe("Where it leads"),
  waiting: z.number().describe("Alerts that it, or one of its recipients, has not yet taken"),
  error: z.string().nullable().describe("Why the latest try failed, while alerts wait"),
});
export type Channel = z.input<typeof channelSchema>;
