import * as oidc from "openid-client";
import { RatchetError } from "@/lib/platform/errors";
import { loginSchema } from "@/lib/platform/schemas";
import { linkTo, type Settings } from "@/lib/platform/settings";

const TIMEOUT_SECONDS = 10;

/** The OpenID Connect provider that the settings name. */
export interface SignOnProvider {
  issuer: string;
  clientId: string;
  clientSecret: string;
  domains: string[];
}

export function providerOf(settings: Settings): SignOnProvider | undefined {
  const { RATCHET_OIDC_ISSUER: issuer, RATCHET_OIDC_DOMAINS: domains } = settings;
  const { RATCHET_OIDC_CLIENT_ID: clientId, RATCHET_OIDC_CLIENT_SECRET: clientSecret } = settings;
  return issuer && clientId && clientSecret && domains ? { issuer, clientId, clientSecret, domains } : undefined;
}

/** `email` is in lower case. A subdomain is another domain. */
export function isInAllowedDomain(settings: Settings, email: string): boolean {
  return providerOf(settings)?.domains.some((domain) => email.endsWith(`@${domain}`)) ?? false;
}

type Claims = Record<string, unknown>;

/** Microsoft Entra has no `email_verified`. Its optional claim says that the owner of the domain is verified. */
const verificationIn = (claims: Claims): unknown => claims.email_verified ?? claims.xms_edov;

export function isSilentOnVerification(claims: Claims): boolean {
  return verificationIn(claims) === undefined;
}

/** In lower case, if the provider vouches for it. */
export function verifiedEmailIn(claims: Claims, issuer: string): string | undefined {
  // Amazon Cognito sends it as text.
  if (String(verificationIn(claims)) !== "true") return undefined;
  // A private Google account keeps a work address as verified after its owner has left. Only Workspace's have `hd`.
  if (issuer === "https://accounts.google.com" && !claims.hd) return undefined;
  return loginSchema.safeParse(claims.email).data;
}

export function callbackUrl(settings: Settings): string {
  return linkTo(settings, "/sign-on/callback");
}

/** Asked at each sign-on, so that nothing else ever waits for the provider. */
export async function discover({ issuer, clientId, clientSecret }: SignOnProvider): Promise<oidc.Configuration> {
  const document = new URL(`${issuer}/.well-known/openid-configuration`);
  // The settings allow plain HTTP only on loopback.
  const execute = document.protocol === "http:" ? [oidc.allowInsecureRequests] : [];
  const configuration = await oidc
    .discovery(document, clientId, undefined, sendSecret(clientSecret), { execute, timeout: TIMEOUT_SECONDS })
    .catch(() => {
      const message = `No OpenID Connect provider answers at ${document}. Check RATCHET_OIDC_ISSUER.`;
      throw new RatchetError("unavailable", "provider-away", message);
    });
  // Compared here, since the library would count a last slash, which the setting drops.
  const named = configuration.serverMetadata().issuer;
  if (named.replace(/\/$/, "") === issuer) return configuration;
  throw new RatchetError(
    "invalid",
    "wrong-issuer",
    `The provider calls itself ${named}. Set RATCHET_OIDC_ISSUER to that.`,
  );
}

/** In the body where that is offered, since providers disagree on how to decode the header. */
function sendSecret(secret: string): oidc.ClientAuth {
  return (server, ...request) => {
    const inBody = server.token_endpoint_auth_methods_supported?.includes("client_secret_post");
    return (inBody ? oidc.ClientSecretPost(secret) : oidc.ClientSecretBasic(secret))(server, ...request);
  };
}
