export { Ctx, CtxError } from "./client.js";
export type { Arguments, CallOptions, CtxOptions, Operation, Result } from "./client.js";
export { canonicalJson, contentHash, estimateTokens, rebuildManifestHash, validateManifestIdentity } from "./identity.js";
export type { Manifest } from "./identity.js";
