import { call } from "../api.js";
import { h } from "../dom.js";
import { empty, meta, pageSize, row, showMore, tag, when, words } from "../parts.js";
import { memoryHref, typeTag } from "../record.js";
import { href } from "../route.js";

const OCCASIONS = { start: "Session start", prompt: "Prompt", tool: "Tool call", compaction: "Compaction" };
const WHY = {
  task: "The current task",
  note: "An open Note of the task",
  handoff: "The last conversation on the branch",
  pack: "Part of the pack",
  prompt: "Matched the prompt",
  error: "Matched the error",
  profile: "Part of your profile",
  document: "A document matched the prompt",
  rule: "An active rule",
  trigger: "Its trigger fired",
  command: "Names the command",
  file: "Tied to the file",
  guard: "Its guard stopped the call",
};
const NOT_MEMORY = ["context", "snapshot", "note", "passage", "turn", "digest"];

function given({ id, why, score, type, preview }, occasion) {
  const content = [
    type ? h("p.text", {}, preview) : h("p.soft", {}, "A record that has since been removed"),
    meta(type && typeTag(type), WHY[why] ?? why, score !== null && `score ${score.toFixed(2)}`),
  ];
  if (!type || NOT_MEMORY.includes(type)) return h("div.row", {}, content);
  return row(`${occasion}-${id}`, memoryHref(id), content);
}

function card({ at, occasion, conversation, session, intent, hint, items }) {
  const name = `conversation ${conversation.slice(-5)}`;
  const nothing = occasion === "compaction" ? "The task comes back with the next event." : "No record was given.";
  return h("section.card.rows", {},
    h("div.heading", {},
      h("h2.text", {}, OCCASIONS[occasion], intent && h("span.soft", {}, ` · ${intent}`)),
      meta(hint && tag(`hint: ${words(hint.split(":")[0])}`, "accent"),
        session ? h("a", { href: href("sessions", { id: session }) }, name) : name, when(at))),
    items.length ? items.map((item) => given(item, at)) : h("p.row.soft", {}, nothing));
}

export default {
  title: "Injections",
  lead: "What agents were handed on each prompt, and why.",
  icon: "M3 12h12m-4-4l4 4l-4 4M15 4h5v16h-5",
  follows: ["activity", "records"],
  async draw() {
    const { injections, more } = await call("panel.injections", { limit: pageSize() });
    if (injections.length) return [injections.map(card), more && showMore()];
    return empty("No agent has been handed anything yet", "Connect your agents, then start a conversation:",
      "ctx setup");
  },
};
