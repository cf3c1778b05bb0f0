import type { ReactNode } from "react";
import { Badge, type Tone } from "@/app/ui/badge";
import type { Endpoint } from "@/lib/features/relay/endpoint-schema";

export const ENDPOINTS = { href: "/endpoints", label: "Endpoints" };

const HEALTH: Record<Endpoint["health"], [Tone, string]> = {
  healthy: ["good", "Healthy"],
  failing: ["bad", "Failing"],
  paused: ["warn", "Paused"],
  locked: ["bad", "Locked"],
  deleted: ["neutral", "Deleted"],
};

export function Health({ of }: { of: Endpoint }): ReactNode {
  // One that has never answered has not earned "Healthy".
  if (of.health === "healthy" && of.latencyMs === null) return <Badge>Nothing sent yet</Badge>;
  const [tone, word] = HEALTH[of.health];
  return <Badge tone={tone}>{word}</Badge>;
}

export function titleOf({ id, name }: Endpoint): string {
  return name ?? `Endpoint ${id}`;
}
