import { attachment, download } from "@/app/download";
import { viewerZones } from "@/app/zone";
import { exportLog } from "@/lib/features/records/export-log";
import { notificationsQuery } from "@/lib/store/list-notifications";

export const GET = download("support", notificationsQuery, async (query, { context }) => {
  const csv = exportLog(context, query, (await viewerZones()).shown);
  return attachment("notifications.csv", "text/csv; charset=utf-8", csv);
});
