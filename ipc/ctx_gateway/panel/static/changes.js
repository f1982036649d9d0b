// Archiving, restoring and forgetting a Memory, and feedback on one that was given.

import { call } from "./api.js";
import { ask, complain, field, report } from "./dialog.js";
import { h } from "./dom.js";
import { capital, code, facts, joined, notice } from "./parts.js";
import { listHref } from "./place.js";
import { idOf, quoted } from "./record.js";
import { refresh } from "./route.js";

async function change(operation, fields, done) {
  report(await call(operation, fields), done);
  refresh({ advance: true });
}

export const govern = (record, transition, done) =>
  change("memory.govern", { kind: record.deadendId ? "deadend" : "knowledge", id: idOf(record), transition }, done)
    .catch(complain);

export const markIrrelevant = (id, promptHash) =>
  change("memory.feedback", { id, promptHash, verdict: "irrelevant" }, "It will not come with such a prompt again")
    .catch(complain);

export const markWrong = (id, text, promptHash) =>
  ask("Report this as wrong?", [
    quoted([{ statement: text }]),
    field("What is wrong (optional)", "reason", "", { autofocus: true }),
    h("p.soft", {}, "It goes to Review, where you can correct or retire it."),
  ], {
    confirm: "Report",
    submit: ({ reason }) => change("memory.feedback", { id, promptHash, reason, verdict: "wrong" }, "Sent to Review"),
  });

export async function forget(record) {
  const id = idOf(record);
  const plan = await call("forget.records", { ids: [id], dryRun: true }).catch(complain);
  if (!plan || document.querySelector("dialog")) return;
  const submit = async () => {
    const result = await call("forget.one", { id, confirm: id });
    location.replace(listHref("memories"));
    ask(result.status === "purged" ? "Forgotten" : "Not yet forgotten everywhere", receipt(result));
  };
  ask("Forget this for good?", [
    quoted([record]),
    h("p", {}, "Its text and history are erased from the store. This cannot be undone."),
    plan.warnings?.map((warning) => notice("warn", `${capital(warning)}.`)),
  ], { confirm: "Forget", tone: "danger", submit });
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
