import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { canonicalJson, contentHash, estimateTokens } from "../src/index.js";

test("the identity functions give the shared vectors' answers", () => {
  const vectors = JSON.parse(readFileSync(new URL("../../test/vectors.json", import.meta.url), "utf8"));
  assert.ok(vectors.length > 0);
  for (const { value, canonical, hash, tokens } of vectors) {
    assert.deepEqual([canonicalJson(value), contentHash(value), estimateTokens(canonical)], [canonical, hash, tokens]);
  }
});
