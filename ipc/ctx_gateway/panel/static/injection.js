// How one injection is shown: what an agent was given on one occasion, and why.

import { markIrrelevant, markWrong } from "./changes.js";
import { h } from "./dom.js";
import { action, count, meta, tag, when, words } from "./parts.js";
import { recordHref, typeTag } from "./record.js";
import { href } from "./route.js";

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
const FEEDBACK = { wrong: "reported as wrong", irrelevant: "marked as irrelevant" };

/** The gate's view of an injection's prompt: the whole of it if it is stored, or else the words that were kept. */
export const gateHref = ({ turn, intent, session }) =>
  (turn || intent) && href("gate", turn ? { turn, session } : { q: intent });

function given({ id, why, score, type, preview, currentPreview, state, feedback }, { at, promptHash }) {
  if (!type) return h("div.row", {}, h("p.soft", {}, "A record that has since been removed"), meta(WHY[why] ?? why));
  const isMatched = promptHash && ["prompt", "error"].includes(why);
  const key = `${at}-${id}`;
  return h("article.row", { tabindex: 0, "data-key": key, "data-stop": true, "aria-label": preview },
    h("a.plain", { href: recordHref(id, type), "data-open": true }, h("p.text", {}, preview)),
    currentPreview && h("p.text.soft", {}, h("b", {}, "It now says: "), currentPreview),
    h("footer", {},
      meta(typeTag(type), WHY[why] ?? why, score !== null && `score ${score.toFixed(2)}`,
        state && state !== "verified" && tag(`now ${state}`), feedback && tag(FEEDBACK[feedback], "warn")),
      state === "verified" && h("div.actions", {},
        isMatched && !feedback && action("Irrelevant", "i", () => markIrrelevant(id, promptHash), "quiet"),
        feedback !== "wrong" &&
          action("Wrong", "r", () => markWrong(id, currentPreview ?? preview, isMatched ? promptHash : null), "quiet"))));
}

export function injectionCard(injection) {
  const { at, occasion, conversation, session, intent, hint, items, chars } = injection;
  const name = `conversation ${conversation.slice(-5)}`;
  const nothing = occasion === "compaction" ? "The task comes back with the next event." : "No record was given.";
  const whyNot = gateHref(injection);
  return h("section.card.rows", {},
    h("div.heading", {},
      h("h2.text", {}, OCCASIONS[occasion] ?? occasion, intent && h("span.soft", {}, ` · ${intent}`)),
      meta(hint && tag(`hint: ${words(hint.split(":")[0])}`, "accent"), chars > 0 && count(chars, "character"),
        whyNot && h("a", { href: whyNot, "data-key": `why-${at}` }, "Why not more?"),
        session ? h("a", { href: href("sessions", { id: session }), "data-key": `in-${at}` }, name) : name, when(at))),
    items.length ? items.map((item) => given(item, injection)) : h("p.row.soft", {}, nothing));
}
