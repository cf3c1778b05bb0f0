import { attachment, download } from "@/app/download";
import { exportPerson } from "@/lib/features/privacy/export-person";
import { subjectSchema } from "@/lib/features/privacy/subject";

export const GET = download("admin", subjectSchema, async (subject, { context, actor }) => {
  const held = await exportPerson(context, actor, subject);
  return attachment("person.json", "application/json", JSON.stringify(held, null, 2));
});
