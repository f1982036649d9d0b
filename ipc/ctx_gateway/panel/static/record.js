// How a Memory is shown, wherever it appears.

import { h } from "./dom.js";
import { capital, code, joined, meta, notice, row, tag, when } from "./parts.js";
import { href } from "./route.js";

export const named = (...names) => Object.fromEntries(names.map((name) => [name, capital(name)]));
export const TYPES = named("fact", "lesson", "skill", "rule", "intent", "decision", "deadend");
const NOT_MEMORY = ["snapshot", "note", "passage", "document", "turn", "digest", "handoff"];
const STATE_TONES = { verified: "good", candidate: "accent", rejected: "bad" };
const TYPE_TONES = { deadend: "bad", rule: "warn", decision: "accent" };

export const idOf = (record) => record.knowledgeId ?? record.deadendId ?? record.noteId;
export const typeOf = (record) => (record.deadendId ? "deadend" : record.noteId ? "note" : record.kind);
export const textOf = (record) => record.statement ?? record.attempt ?? record.message;
export const evidenceOf = (record) => record.supportingEvidence ?? record.observedEvidence ?? [];
export const isOpen = (record) => ["candidate", "verified"].includes(record.status);
export const memoryHref = (id) => href("memories", { id });
/** Where a record of any kind is read. */
export const recordHref = (id, kind) =>
  href(kind === "context" ? "task" : NOT_MEMORY.includes(kind) ? "search" : "memories", { id });

const toned = (tones, name) => tag(name, Object.hasOwn(tones, name) ? tones[name] : "plain");
export const typeTag = (type) => toned(TYPE_TONES, type);
export const stateTag = (record) =>
  toned(STATE_TONES, isOpen(record) ? record.status : (record.retiredAs ?? record.status));

const labelled = (label, text) => h("p.text.soft", {}, h("b", {}, `${label} `), text);

export const wording = (record) =>
  h("div.wording", {},
    record.title && h("p.text", {}, h("b", {}, record.title)),
    h("p.text", {}, textOf(record)),
    record.reason && labelled("Failed:", record.reason),
    record.reasons?.length > 0 && labelled("Because:", record.reasons.join("; ")),
    record.alternatives?.length > 0 && labelled("Turned down:", record.alternatives.join("; ")));

export const quoted = (records) => h("blockquote.stack", {}, records.map(wording));

const linked = (record) => h("a.plain.quote", { href: memoryHref(idOf(record)) }, wording(record));

export const retiring = (records) =>
  records.map((record) =>
    notice("warn", h("b", {}, `Approving retires this ${typeOf(record)}:`), linked(record)));

export const origin = (record) => [
  record.fromTeam?.author
    ? `from ${record.fromTeam.author}`
    : record.source && record.source !== "unknown" && `from ${record.source}`,
  record.scope && record.scope !== "project" && `${record.scope} scope`,
  when(record.createdAt),
];

export const memoryRow = (record, target = memoryHref(idOf(record))) =>
  row(idOf(record), target, wording(record),
    meta(
      typeTag(typeOf(record)),
      record.status !== "verified" && stateTag(record),
      record.reviewNeeded && tag("needs review", "warn"),
      record.tags?.map((name) => `#${name}`),
      origin(record),
    ));

const codeDiff = (lines) =>
  h("pre.diff", {}, lines.map((line) => h({ "-": "del", "+": "ins" }[line[0]] ?? "span", {}, line.slice(2))));

export const recordsIn = ({ nodes }) => nodes.flatMap(({ record }) => record ?? []);

export const anchorsOf = ({ anchors = [] }) => anchors.map(({ symbol, path }) => (symbol ? `${symbol} in ${path}` : path));

/** Why a verified record is flagged, or nothing if it is not. `known` has the records of its premises. */
export function reviewNotice({ reviewNeeded, dispute }, known = []) {
  if (!reviewNeeded) return null;
  const { reason, paths, sinceCommit, premises = [], changes, soft } = reviewNeeded;
  const files = joined(paths.map(code));
  const since = [" since this was verified", sinceCommit && [" at ", code(sinceCommit.slice(0, 7))], "."];
  if (changes) {
    return notice(soft ? "plain" : "warn",
      changes.map(({ summary, diff }) => [h("p", {}, summary, since), diff && codeDiff(diff)]));
  }
  const links = premises.map((id) => known.find((record) => idOf(record) === id))
    .map((record) => (record ? linked(record) : h("p.quote", {}, "A record that was forgotten")));
  const said = {
    evidence_changed: [files, " changed", since],
    evidence_deleted: [files, paths.length > 1 ? " were deleted" : " was deleted", since],
    reported_wrong: ["It was reported as wrong", dispute?.reason ? `: ${dispute.reason}` : "."],
    premise_retired: ["It rests on what no longer holds: ", links],
  };
  return notice("warn", said[reason] ?? reason);
}
