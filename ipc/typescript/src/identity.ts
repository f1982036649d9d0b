/** The hashes by which ctx names things. `test/vectors.json` holds these and Python's to the same answers. */

import { createHash } from "node:crypto";

import type { Result } from "./client.js";

export type Manifest = Result<"manifest.compile">;

/** Compact JSON, with keys sorted by UTF-16 code unit. */
export function canonicalJson(value: unknown): string {
  return sorted(JSON.parse(JSON.stringify(value) ?? "null"));
}

/** The SHA-256 of the canonical JSON, as 64 lowercase hex digits. */
export function contentHash(value: unknown): string {
  return createHash("sha256").update(canonicalJson(value)).digest("hex");
}

/** A quarter of the UTF-16 code units, rounded up. */
export function estimateTokens(text: string): number {
  return Math.ceil(text.length / 4);
}

/** The hash that a Manifest should have. `mode` is no part of it. */
export function rebuildManifestHash(manifest: Manifest): string {
  const { schemaVersion, compilerVersion, rankingVersion, status, projectRoot, anchor, intent, truncation } = manifest;
  return contentHash({
    ...{ schemaVersion, compilerVersion, rankingVersion, status, projectRoot, anchor, intent, truncation },
    selectedItemHashes: itemHashes(manifest),
    budget: { usedChars: manifest.budget.usedChars, maxChars: manifest.budget.requested.total },
  });
}

/** Whether a Manifest's hash, item hashes and token estimates agree with the rest of it. */
export function validateManifestIdentity(manifest: Manifest): boolean {
  try {
    const { manifestHash, selectedItemHashes, tokenEstimate } = manifest.identity;
    const tokens = estimateTokens(manifest.text);
    return (
      manifestHash === rebuildManifestHash(manifest) &&
      canonicalJson(selectedItemHashes) === canonicalJson(itemHashes(manifest)) &&
      tokenEstimate.input === tokens &&
      tokenEstimate.output === tokens
    );
  } catch (error) {
    if (error instanceof TypeError) return false;
    throw error;
  }
}

function itemHashes(manifest: Manifest): string[] {
  return manifest.selected.map((item) => item.itemHash);
}

// Written out by hand, because an object puts keys such as "9" and "10" in numeric order.
function sorted(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sorted).join(",")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${sorted(item)}`).join(",")}}`;
}
