/** These need a gateway in CTX_GATEWAY_URL and CTX_TOKEN, with an empty project named `shop`. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { Ctx, rebuildManifestHash, validateManifestIdentity } from "../src/index.js";

const ctx = new Ctx({ project: "shop", session: "会话" });
const CLAIM = "Webhook signatures cover the raw body 🔏";

test("a task is saved, compiled with what was remembered, and ended", async () => {
  assert.equal((await ctx.checkpoint({ title: "修复回调", pendingTasks: ["add a test"] })).status, "saved");
  assert.match(JSON.stringify(await ctx.resume()), /add a test/);
  const memory = await ctx.remember(CLAIM, { type: "lesson" });
  assert.ok("knowledgeId" in memory && memory.status === "verified");
  for (const found of [ctx.recall("webhook"), ctx.search("webhook", { k: 1 }), ctx.orient("webhook")]) {
    assert.ok(JSON.stringify(await found).includes(memory.knowledgeId));
  }

  const manifest = await ctx.compile("webhook");
  assert.equal(rebuildManifestHash(manifest), manifest.identity.manifestHash);
  assert.ok(validateManifestIdentity(manifest));
  assert.ok(!validateManifestIdentity({ ...manifest, selected: manifest.selected.slice(1) }));
  assert.ok(!validateManifestIdentity(JSON.parse("{}")));
  const { itemHash } = manifest.selected.find((item) => JSON.stringify(item).includes(memory.knowledgeId))!;
  const whole = await ctx.expand(manifest.identity.manifestHash, { itemHash, compile: { query: "webhook" } });
  assert.ok(JSON.stringify(whole).includes(CLAIM));

  const use = async () => (await ctx.feedbackUse("knowledge", memory.knowledgeId, "once")).recorded;
  assert.deepEqual([await use(), await use()], [true, false]);
  assert.equal((await ctx.sessionsList()).total, 0);
  assert.deepEqual(await ctx.searchContext("webhook"), await ctx.call("search.query", { query: "webhook" }));
  assert.equal((await ctx.call("knowledge.archive", { id: memory.knowledgeId })).status, "deprecated");
  assert.equal((await ctx.contextDone()).status, "archived");
});

test("a write that is repeated with its id is applied once", async () => {
  const add = () => ctx.call("note.add", { message: "once", noContext: true }, { requestId: "the-same" });
  assert.equal((await add()).noteId, (await add()).noteId);
});

test("a refusal is a CtxError with its code, and a wrong argument does not compile", async () => {
  // @ts-expect-error: a message is text
  await assert.rejects(ctx.call("note.add", { message: 1 }), { name: "CtxError", code: "invalid_request" });
  await assert.rejects(new Ctx({ project: "absent" }).sessionsList(), { code: "not_initialized", status: 404 });
  await assert.rejects(new Ctx({ project: "shop", token: "wrong" }).sessionsList(), { code: "unauthorized" });
});
