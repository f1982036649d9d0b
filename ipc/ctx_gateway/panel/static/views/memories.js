import { call } from "../api.js";
import { approve, edit, forget, govern, reject } from "../changes.js";
import { h, present } from "../dom.js";
import { graph } from "../graph.js";
import {
  action, back, capital, choice, code, empty, facts, joined, meta, pageSize, section, showMore, when, words,
} from "../parts.js";
import { anchorsOf, reviewNotice, evidenceOf, isOpen, memoryRow, stateTag, typeOf, typeTag, wording } from "../record.js";

const named = (...names) => Object.fromEntries(names.map((name) => [name, capital(name)]));
const TYPES = { "": "Every type", ...named("fact", "lesson", "skill", "rule", "intent", "decision", "deadend") };
const STATES = { "": "Verified", ...named("candidate", "archived", "superseded", "rejected"), all: "Every status" };
const UNSHOWN_CHANGES = ["approval"];

const plainly = (value) =>
  Array.isArray(value) ? value.map(plainly).join(", ")
    : typeof value === "object" ? JSON.stringify(value) : String(value);

const entry = ({ at, action: verb, by, reason, changes }) =>
  h("li", {},
    meta(h("b", {}, capital(words(verb))), when(at), `by ${present([by.host, by.channel, by.from]).join(", ")}`),
    reason && h("p.text.soft", {}, reason),
    facts(Object.entries(changes).filter(([key]) => !UNSHOWN_CHANGES.includes(key)).map(([key, { from, to }]) => [
      capital(words(key)),
      [from !== null && h("del.text", {}, plainly(from)), to !== null && h("ins.text", {}, plainly(to))],
    ])));

const actions = (record) =>
  h("div.actions", {},
    (record.status === "candidate" || record.reviewNeeded) &&
      action(record.reviewNeeded ? "Still true" : "Approve", "a", () => approve(record), "primary"),
    isOpen(record) && action("Edit", "e", () => edit(record)),
    isOpen(record) && action(record.status === "verified" ? "Retire" : "Reject", "r", () => reject(record)),
    record.status === "verified" && action("Archive", null, () => govern(record, "archive", "Archived")),
    record.retiredAs === "archived" && action("Restore", null, () => govern(record, "restore", "Restored")),
    action("Forget", "f", () => forget(record), "risky"));

async function one(id) {
  const [{ record, entries }, why] = await Promise.all([
    call("memory.history", { id }), call("decision.why", { subject: id }),
  ]);
  const codes = (items = []) => joined(items.map(code));
  return [
    back("memories", "All Memories"),
    h("section.card", { "data-page-keys": true },
      meta(typeTag(typeOf(record)), stateTag(record), code(id)),
      h("div.large", {}, wording(record)),
      reviewNotice(record),
      facts([
        ["Evidence", codes(evidenceOf(record))],
        ["Anchored to", codes(anchorsOf(record))],
        ["Scope", present([record.scope, record.scopeId]).join(" ")],
        ["Branches", codes(record.applicability?.branches)],
        ["Paths", codes(record.applicability?.paths)],
        ["Triggers", codes(record.triggers)],
        ["Guards", codes(record.guards)],
        ["Tags", record.tags?.join(", ")],
        ["Source", record.source],
        ["Sensitivity", record.sensitivity],
        ["Expires", record.expiresAt && when(record.expiresAt)],
      ]),
      actions(record)),
    why.links.length > 0 && section("How it is connected", graph(why)),
    section("History", h("ol.timeline", {}, entries.toReversed().map(entry))),
  ];
}

export default {
  title: "Memories",
  lead: "What is known to be true, and what was tried and failed.",
  icon: "M12 3l9 5l-9 5l-9-5zM3 12.5l9 5l9-5M3 17l9 5l9-5",
  follows: ["records"],
  toolbar: () => [choice("type", "Type", TYPES), choice("status", "Status", STATES)],
  async draw({ id, type, status }) {
    if (id) return one(id);
    const wanted = status === "all" ? { all: true } : { status };
    const { memories, more } = await call("memory.browse", { type, ...wanted, limit: pageSize() });
    if (memories.length) return [h("div.card.rows", {}, memories.map((m) => memoryRow(m))), more && showMore()];
    if (type || status) return empty("None of that kind", "Choose another type or status.");
    return empty("Nothing is remembered yet", "Approve a candidate under Review, or keep something yourself:",
      'ctx remember "Amounts are whole cents"');
  },
};
