// What a person can do to a Memory.

import { call } from "./api.js";
import { ask, field, toast } from "./dialog.js";
import { h } from "./dom.js";
import { code, facts, joined, notice } from "./parts.js";
import { evidenceOf, idOf, textOf, wording } from "./record.js";
import { href, refresh } from "./route.js";

const split = (text, by) => text.split(by).map((item) => item.trim()).filter(Boolean);
const quoted = (record) => h("blockquote", {}, wording(record));

async function change(operation, fields, done) {
  const result = await call(operation, fields);
  const message = result.status === "queued" ? "Queued: the service will apply it." : done;
  toast(result.warning ?? message, result.warning ? "bad" : "plain");
  refresh({ advance: true });
}

const atOnce = (...given) => change(...given).catch((error) => toast(error.message, "bad"));

export const approve = (record) =>
  atOnce("review.settle", { ids: [idOf(record)], verdict: "approve" }, "Approved");

export const govern = (record, transition, done) =>
  atOnce("memory.govern", { kind: record.deadendId ? "deadend" : "knowledge", id: idOf(record), transition }, done);

export function reject(record) {
  const [confirm, done] = record.status === "verified" ? ["Retire", "Retired"] : ["Reject", "Rejected"];
  ask(`${confirm} this?`, [quoted(record), field("Why (optional)", "reason")], {
    confirm,
    submit: ({ reason }) => change("review.settle", { ids: [idOf(record)], verdict: "reject", reason }, done),
  });
}

export function edit(record) {
  const fields = [
    field(record.deadendId ? "What was tried" : "Text", "text", textOf(record), { rows: 4, required: true }),
    record.deadendId && field("Why it failed", "failure", record.reason, { rows: 2 }),
    field("Evidence, one to a line", "evidence", evidenceOf(record).join("\n"), { rows: 2 }),
    field("Tags, with commas between", "tags", (record.tags ?? []).join(", ")),
    field("Why you changed it (optional)", "reason"),
  ].filter(Boolean);
  const before = Object.fromEntries(fields.map(({ control }) => [control.name, control.value]));
  const submit = (typed) => {
    // Only what was touched is sent, so an edit made meanwhile to another field survives.
    const touched = Object.fromEntries(Object.entries(typed).filter(([name, value]) => value !== before[name]));
    if ("evidence" in touched) touched.evidence = split(touched.evidence, "\n");
    if ("tags" in touched) touched.tags = split(touched.tags, ",");
    return change("memory.edit", { id: idOf(record), ...touched }, "Saved");
  };
  ask("Edit Memory", fields, { confirm: "Save", submit });
}

export function forget(record) {
  const id = idOf(record);
  const warning = h("p", {}, "Its text and history are erased from the store. This cannot be undone.");
  const submit = async () => {
    const result = await call("forget.one", { id, confirm: id });
    location.replace(href("memories"));
    ask(result.status === "purged" ? "Forgotten" : "Not yet forgotten everywhere", receipt(result));
  };
  ask("Forget this for good?", [quoted(record), warning], { confirm: "Forget", tone: "danger", submit });
}

function receipt({ receipts, alsoIn, beyondReach }) {
  const failed = receipts.filter(({ status }) => status === "failed");
  return [
    failed.map(({ place, cause }) => notice("bad", `${place}: ${cause}. Finish with `, code("ctx reconcile"))),
    facts([
      ["Erased from", joined(receipts.filter((one) => !failed.includes(one)).map(({ place }) => place))],
      ["Also said in", joined(alsoIn.map(code))],
      ["Beyond reach", joined(beyondReach)],
    ]),
  ];
}
