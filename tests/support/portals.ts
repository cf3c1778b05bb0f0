import { expect } from "vitest";
import { apiOf } from "./api";
import { newContext } from "./database";
import { newHubSpot } from "./hubspot";
import { TEST_ENVIRONMENT } from "./settings";

export const [A, B] = ["50000001", "50000002"];

/** A server with OAuth set up, and two fake portals that it has yet to connect. */
export async function withTwoPortals(config = {}) {
  const fake = await newHubSpot();
  fake.app.clientSecret = TEST_ENVIRONMENT.HUBSPOT_CLIENT_SECRET;
  const context = await newContext(fake.oauthEnvironment, config);
  const api = apiOf(context);
  const put = (id, body) => api.call("PUT", `/portals/${id}/credentials`, body);
  const [a, b] = [A, B].map((id) => fake.addPortal(Number(id)));
  return {
    fake,
    context,
    api,
    put,
    a,
    b,
    connect: async ({ portal, refreshToken }) => expect((await put(portal.id, { refreshToken })).status).toBe(200),
    /** Another server on the same database. */
    serverWith: (settings) =>
      newContext({ ...fake.oauthEnvironment, DATABASE_URL: context.settings.DATABASE_URL, ...settings }, config),
    age: (column) => context.sql`update ratchet.portal_credentials set ${context.sql(column)} = now() - interval '1 s'`,
  };
}
