"use server";

import { z } from "zod";
import { action, editAction } from "@/app/action";
import { leadTo } from "@/app/portal";
import { copyAsCurl, curlRequestSchema } from "@/lib/features/relay/curl";
import { newEndpointSchema, rotationSchema } from "@/lib/features/relay/endpoint-schema";
import { replayDelivery } from "@/lib/features/relay/get-deliveries";
import {
  createEndpoint,
  deleteEndpoint,
  pauseEndpoint,
  resumeEndpoint,
  rotateSecret,
  updateEndpoint,
} from "@/lib/features/relay/manage-endpoints";
import { testEndpoint } from "@/lib/features/relay/send";
import { RatchetError } from "@/lib/platform/errors";
import { idParams, idSchema } from "@/lib/platform/schemas";
import { formatDuration } from "@/lib/platform/words";

const SHOWN_ONCE = "Give this secret to your handler, so that it can check signatures. It is not shown again.";

export const add = action("admin", newEndpointSchema, async (given, { context, actor }) => {
  const { id, secret } = await createEndpoint(context, actor, given);
  return { reveal: { label: "The endpoint’s secret", value: secret, note: SHOWN_ONCE }, leadsTo: `/endpoints/${id}` };
});

export const save = editAction(
  "admin",
  newEndpointSchema.extend({ id: idSchema, removeAuthorization: z.stringbool().default(false) }),
  async ({ id, removeAuthorization, authorization, ...rest }, { context, actor }) => {
    await updateEndpoint(context, actor, id, { ...rest, authorization: removeAuthorization ? null : authorization });
    await leadTo(`/endpoints/${id}`);
  },
);

export const rotate = action(
  "admin",
  rotationSchema.extend({ id: idSchema, endEarlier: z.stringbool().optional() }),
  async ({ id, ...rotation }, { context, actor }) => {
    const { secret } = await rotateSecret(context, actor, id, rotation);
    return { reveal: { label: "New secret", value: secret, note: SHOWN_ONCE } };
  },
);

export const sendTest = action("admin", idParams, async ({ id }, { context, actor }) => {
  const { error, status, ms, reply } = await testEndpoint(context, actor, id);
  if (!error) return `The test was accepted, with ${status}, in ${formatDuration(ms)}.`;
  const said = reply ? ` Its reply: ${reply.slice(0, 200)}` : "";
  throw new RatchetError("unavailable", error.code, `The test failed. ${error.message}${said}`);
});

export const pause = action("admin", idParams, async ({ id }, { context, actor }) => {
  await pauseEndpoint(context, actor, id);
  return "Paused. Its deliveries wait.";
});

export const resume = action("admin", idParams, async ({ id }, { context, actor }) => {
  await resumeEndpoint(context, actor, id);
  return "Resumed.";
});

export const remove = action("admin", idParams, async ({ id }, { context, actor }) => {
  await deleteEndpoint(context, actor, id);
  await leadTo("/endpoints");
});

export const replay = action("admin", idParams, async ({ id }, { context, actor }) => {
  await replayDelivery(context, actor, id);
  return "It is queued again.";
});

export const curl = action(
  "admin",
  curlRequestSchema.extend(idParams.shape),
  async ({ id, url }, { context, actor }) => {
    const { command, needsAuthorization } = await copyAsCurl(context, actor, id, { url });
    const first = needsAuthorization
      ? " First set AUTHORIZATION to the value of the endpoint’s Authorization header."
      : "";
    const note = `Run it in bash, or another POSIX shell. Its signature lasts five minutes: after that, make another.${first}`;
    return { reveal: { label: "curl command", value: command, note } };
  },
);
