import { call } from "../api.js";
import { approve, edit, reject } from "../changes.js";
import { h } from "../dom.js";
import { action, code, empty, meta, notice, number, pageSize, showMore } from "../parts.js";
import { reviewNotice, evidenceOf, memoryHref, origin, typeOf, typeTag, wording } from "../record.js";

const GROUPS = {
  "May be stale": ["evidence_changed", "evidence_deleted", "reported_wrong", "premise_retired"],
  "Rules to approve": ["unapproved_rule"],
  "Concurrent edits": ["conflict"],
  Candidates: ["candidate"],
};

function card({ id, kind, reason, record, other, retiresRules = [] }, isFirst) {
  const isMemory = kind !== "note";
  return h("article.card", { tabindex: 0, "data-key": id, "data-stop": true, "data-first": isFirst },
    wording(record),
    reviewNotice(record),
    reason === "unapproved_rule" && notice("warn", "This rule came from elsewhere. It binds no agent until you approve it."),
    retiresRules.map((rule) => notice("warn", h("b", {}, "Approving this retires the rule: "), rule)),
    other && notice("plain", h("b", {}, "The other version"), wording(other)),
    h("footer", {},
      meta(typeTag(typeOf(record)), evidenceOf(record).map(code), origin(record),
        isMemory && h("a", { href: memoryHref(id) }, "History")),
      h("div.actions", {},
        action(record.reviewNeeded ? "Still true" : "Approve", "a", () => approve(record), "lead"),
        isMemory && action("Edit", "e", () => edit(record)),
        action(record.status === "verified" ? "Retire" : "Reject", "r", () => reject(record)))));
}

export default {
  title: "Review",
  lead: "No agent is given a candidate until you approve it. What may be stale comes first.",
  icon: "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18M8 12.5l3 3l5-6",
  follows: ["records"],
  async draw() {
    const { total, counts, items, unchecked } = await call("review.list", { limit: pageSize() });
    const pending = unchecked && notice("plain", `${number(unchecked)} Memories are still being checked against the code.`);
    if (!total && !pending) {
      return empty("Nothing waits for review",
        "What agents learn arrives here, and so does any Memory whose code has changed.");
    }
    const groups = Object.entries(GROUPS)
      .map(([title, reasons]) => [title, reasons, items.filter(({ reason }) => reasons.includes(reason))])
      .filter(([, , listed]) => listed.length > 0);
    return [
      pending,
      groups.map(([title, reasons, listed], group) => [
        h("h2.group", {}, title, h("span", {}, number(reasons.reduce((sum, one) => sum + (counts[one] ?? 0), 0)))),
        listed.map((item, place) => card(item, group + place === 0)),
      ]),
      total > items.length && showMore(),
    ];
  },
};
