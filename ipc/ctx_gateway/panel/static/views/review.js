import { call } from "../api.js";
import { h } from "../dom.js";
import { edit } from "../forms.js";
import { action, choice, code, empty, filterBox, meta, notice, number, pageSize, showMore } from "../parts.js";
import {
  TYPES, evidenceOf, memoryHref, origin, retiring, reviewNotice, textOf, typeOf, typeTag, wording,
} from "../record.js";
import { approve, reject } from "../verdicts.js";

export const GROUPS = {
  stale: "May be stale",
  unapproved_rule: "Rules to approve",
  conflict: "Concurrent edits",
  candidate: "Candidates",
};
const groupOf = (reason) => (Object.hasOwn(GROUPS, reason) ? reason : "stale");
export const waitingIn = (counts, group) =>
  Object.entries(counts).reduce((sum, [reason, waiting]) => sum + (groupOf(reason) === group ? waiting : 0), 0);

// Only what is on show can be selected, so a filter hides nothing that a verdict would reach.
let listed = [];
let selected = new Set();
const chosen = () => listed.filter(({ id }) => selected.has(id));

function showSelection(within) {
  for (const box of within.querySelectorAll("article [type=checkbox]")) box.checked = selected.has(box.value);
  const bar = within.querySelector(".selection");
  const all = bar.querySelector("input");
  all.checked = selected.size === listed.length;
  all.indeterminate = selected.size > 0 && !all.checked;
  bar.querySelector("output").value = selected.size ? `${number(selected.size)} selected` : "";
  for (const button of bar.querySelectorAll("button")) button.disabled = !selected.size;
}

function select(ids, { checked }) {
  for (const id of ids) selected[checked ? "add" : "delete"](id);
  showSelection(document);
}

const selectionBar = () =>
  h("div.selection", { "data-page-keys": true },
    h("label", {},
      h("input", {
        type: "checkbox", "data-key": "all", "aria-keyshortcuts": "Shift+X",
        onchange: ({ target }) => select(listed.map(({ id }) => id), target),
      }),
      `Select all ${number(listed.length)} shown`),
    h("output.soft", {}),
    h("div.actions", {},
      action("Approve selected", "Shift+A", () => approve(chosen())),
      action("Reject selected", "Shift+R", () => reject(chosen()))));

function card(item) {
  const { id, kind, reason, record, other, retires = [], premises } = item;
  const isMemory = kind !== "note";
  const stop = { tabindex: 0, "data-key": id, "data-stop": true, "data-first": item === listed[0] };
  return h("article.card", { ...stop, "aria-label": textOf(record) },
    h("div.selectable", {},
      h("input", {
        type: "checkbox", value: id, "aria-label": "Select", "aria-keyshortcuts": "x",
        onchange: ({ target }) => select([id], target),
      }),
      wording(record)),
    reviewNotice(record, premises),
    reason === "unapproved_rule" && notice("warn", "This rule came from elsewhere. It binds no agent until you approve it."),
    retiring(retires),
    other && notice("plain", h("b", {}, "The other version"), wording(other)),
    h("footer", {},
      meta(typeTag(typeOf(record)), record.guards?.map(code), evidenceOf(record).map(code), origin(record),
        isMemory && h("a", { href: memoryHref(id), "data-open": true }, "History")),
      h("div.actions", {},
        action(record.reviewNeeded ? "Still true" : "Approve", "a", () => approve([item]), "lead"),
        isMemory && action("Edit", "e", () => edit(record)),
        action(record.status === "verified" ? "Retire" : "Reject", "r", () => reject([item])))));
}

export default {
  title: "Review",
  key: "2",
  lead: "No agent is given a candidate until you approve it. What may be stale comes first.",
  icon: "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18M8 12.5l3 3l5-6",
  follows: ["records"],
  toolbar: () => [
    filterBox(), choice("waitingAs", "Reason", { "": "Every reason", ...GROUPS }), choice("type", "Type", { "": "Every type", ...TYPES }),
  ],
  async draw({ query, type, waitingAs }, isWanted) {
    const { total, counts, items, unchecked } = await call("review.list", { query, type, waitingAs, limit: pageSize() });
    if (!isWanted()) return null;
    listed = items;
    selected = new Set(chosen().map(({ id }) => id));
    const pending = unchecked && notice("plain", `${number(unchecked)} Memories are still being checked against the code.`);
    if (!total) {
      return pending || (query || type || waitingAs
        ? empty("Nothing in the queue matches", "Clear the filter to see the rest.")
        : empty("Nothing waits for review", "What agents learn arrives here, and so does any Memory whose code has changed."));
    }
    const groups = Map.groupBy(items, ({ reason }) => groupOf(reason));
    const queue = h("div.stack", {},
      pending,
      selectionBar(),
      Object.entries(GROUPS).map(([group, title]) => groups.has(group) && [
        h("h2.group", {}, title, h("span", {}, number(waitingIn(counts, group)))), groups.get(group).map(card),
      ]),
      total > items.length && showMore());
    showSelection(queue);
    return queue;
  },
};
