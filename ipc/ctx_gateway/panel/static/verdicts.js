// Approving and rejecting, one record or many, and taking that back.

import { call } from "./api.js";
import { ask, complain, field, report } from "./dialog.js";
import { h } from "./dom.js";
import { action, count } from "./parts.js";
import { idOf, quoted, retiring } from "./record.js";
import { refresh, route } from "./route.js";

// Each entry is one verdict of this tab, on however many records. The latest is last.
const given = [];
let judging = false;

export const isJudging = () => judging;

/** One at a time, until the page shows its outcome: a second press would judge a card that nobody has read. */
async function alone(work) {
  if (judging) return;
  judging = true;
  let outcome;
  try {
    outcome = await work();
  } finally {
    refresh({ advance: true, ...outcome }).then(() => (judging = false));
  }
}

/** Each of `items` has a `record`, and `inUserStore` if the queue said so. A request goes to one store. */
const settle = (items, verdict, done, reason) =>
  alone(async () => {
    const entry = { project: route().project, batches: [] };
    for (const group of Map.groupBy(items, ({ inUserStore }) => Boolean(inUserStore)).values()) {
      const ids = group.map(({ record }) => idOf(record));
      const result = await call("review.settle", { ids, verdict, reason });
      if (entry.batches.push(ids) === 1) given.push(entry);
      report(result, items.length > 1 ? `${done} ${count(items.length, "record")}` : done, action("Undo", "u", undo));
    }
  });

export function approve(items) {
  const run = () => settle(items, "approve", "Approved");
  const retired = items.flatMap(({ retires = [] }) => retires);
  // A single card shows this beside its own button.
  if (items.length === 1 || !retired.length) return run().catch(complain);
  return ask(`Approve ${count(items.length, "record")}?`, retiring(retired), { confirm: "Approve", submit: run });
}

export function reject(items) {
  const verified = items.filter(({ record }) => record.status === "verified").length;
  const [confirm, done] = verified === items.length ? ["Retire", "Retired"] : ["Reject", "Rejected"];
  ask(`${confirm} ${items.length > 1 ? count(items.length, "record") : "this"}?`, [
    quoted(items.map(({ record }) => record)),
    verified > 0 && verified < items.length && h("p", {}, `This retires ${count(verified, "verified record")}.`),
    field("Why (optional)", "reason", "", { autofocus: true }),
  ], { confirm, submit: ({ reason }) => settle(items, "reject", done, reason) });
}

export const undo = () =>
  alone(async () => {
    const place = given.findLastIndex(({ project }) => project === route().project);
    if (place < 0) return report({}, "Nothing to undo");
    const { batches } = given[place];
    const focus = batches[0][0];
    try {
      while (batches.length) {
        report(await call("review.undo", { ids: batches[0] }), "Undone");
        batches.shift();
      }
    } catch (error) {
      complain(error);
      // It can be tried again, unless the store has refused it.
      if (["offline", "unavailable"].includes(error.code)) return {};
    }
    given.splice(place, 1);
    return { focus };
  });
