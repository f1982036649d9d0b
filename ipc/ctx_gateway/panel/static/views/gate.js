import { call } from "../api.js";
import { h } from "../dom.js";
import { gateHref } from "../injection.js";
import { bar, capital, empty, list, meta, notice, row, section, tag, when, words } from "../parts.js";
import { recordHref, typeTag } from "../record.js";
import { href } from "../route.js";

const [PROMPTS, FEATURES] = [15, 3];
const REASONS = {
  passed: "Given",
  triggered: "Given by its trigger",
  below_threshold: "Below the threshold",
  turned_down: "Turned down by feedback on a prompt like this",
  already_given: "Already given in this conversation",
  not_verified: "Not verified",
  other_branch: "Holds on another branch",
  wrong_scope: "Belongs to another conversation or agent",
  not_triggered: "A reminder, which only its trigger brings",
  near_duplicate: "Repeats a better one",
  no_room: "Passed, but there was no room",
  loaded_by_host: "The host loads this file itself",
  go_ahead: "The prompt only tells the agent to go on",
  recall_is_manual: "recall.mode is manual",
};

const percent = (share) => `${Math.round(100 * share)}%`;
const reasonOf = (reason) => REASONS[reason] ?? capital(words(reason));

const candidate = ({ id, kind, given, reason, probability, features, preview }) =>
  row(id, recordHref(id, kind),
    h("p.text", {}, preview),
    meta(tag(reasonOf(reason), given ? "good" : "warn"), typeTag(kind), h("span", {}, bar(probability), percent(probability))),
    h("ul.effects.soft", {}, features.slice(0, FEATURES).map(({ effect, description }) =>
      h("li", {}, h("b", {}, `${effect < 0 ? "−" : "+"}${Math.abs(effect).toFixed(1)} `), description))));

// The gate leaves out the text of what no prompt could be given. A person may read it all the same.
const withText = async (one) =>
  ({ ...one, preview: one.preview ?? (await call("search.get", { id: one.id, head: 160 })).text });

async function recentPrompts() {
  const { injections } = await call("panel.injections", { limit: 4 * PROMPTS });
  const prompts = injections.filter(gateHref).slice(0, PROMPTS);
  if (!prompts.length) return empty("Type a prompt", "You will see what it would be given, and why not the rest.");
  const rows = await Promise.all(prompts.map(async (one) =>
    row(one.at, gateHref(one),
      h("p.text", {}, one.turn ? (await call("search.get", { id: one.turn, head: 240 })).text : one.intent),
      meta(`${one.items.length} given`, !one.turn && "only these words of it were kept", when(one.at)))));
  return list(rows, "Or pick a recent prompt");
}

export default {
  title: "Why not",
  key: "w",
  lead: "What a prompt would be given now, and the gate's reasons. Asking changes nothing.",
  icon: "M4 5h16l-6 8v6l-4-2v-4z",
  follows: ["records", "turns", "activity"],
  toolbar: () =>
    h("textarea", { name: "q", rows: 2, placeholder: "A prompt, as you would type it", "aria-label": "Prompt", "data-first": true }),
  async draw({ q = "", turn, session }) {
    if (turn) return location.replace(href("gate", { q: (await call("search.get", { id: turn })).text, session }));
    if (!q.trim()) return recentPrompts();
    const { text, gate, threshold, candidates, blocked } = await call("search.gate", { query: q, session });
    return [
      session && notice("plain", "As if typed again in its conversation. ",
        h("a", { href: href("gate", { q }) }, "Ask as a new conversation")),
      blocked && notice("warn", `Nothing is recalled. ${reasonOf(blocked)}.`),
      section("The hook would give", text ? h("pre.text", {}, text) : h("p.soft", {}, "Nothing.")),
      candidates.length
        ? list((await Promise.all(candidates.map(withText))).map(candidate),
          `The gate is ${gate}: a candidate needs ${percent(threshold)}`)
        : empty("Nothing in the store is near this", "Give the Memory a cue in these words, or a trigger, and it will be found."),
    ];
  },
};
