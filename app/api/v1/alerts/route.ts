import { otherMethods } from "@/app/api/methods";
import { listOf, operation } from "@/app/api/operation";
import { alertSchema, listAlerts } from "@/lib/features/alerts/list-alerts";
import { pageQuery } from "@/lib/platform/page";

export const GET = operation({
  summary: "List alerts, newest first",
  role: "support",
  query: pageQuery,
  reply: listOf(alertSchema),
  handle: ({ context, query }) => listAlerts(context, query),
});

export const { POST, PUT, PATCH, DELETE, OPTIONS } = otherMethods("GET");
