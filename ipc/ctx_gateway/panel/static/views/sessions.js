import { call } from "../api.js";
import { h } from "../dom.js";
import {
  back, count, empty, facts, list, meta, number, pageSize, row, section, showMore, tag, unfolding, when,
} from "../parts.js";
import { href } from "../route.js";

const AROUND = 10;

const about = ({ host, turns, lastAt, status }) =>
  meta(host && tag(host), status === "partial" && tag("no answer yet", "warn"), count(turns, "turn"), when(lastAt));

/** A digest's lines are `Label: text`, or else tell of a failure. */
function labelled(line) {
  const [, label = "", text] = line.match(/^(?:([A-Z][a-z ]+): )?(.*)$/s);
  return [label, h("span.text", {}, text)];
}

function step({ id, at, role, speaker, tool, outcome, preview, tokens }, sought) {
  const summary = [
    meta(h("b", {}, speaker ?? tool ?? role), outcome && outcome !== "ok" && tag(outcome, "bad"),
      new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }), count(tokens, "token")),
    h("p.text.preview", {}, preview),
  ];
  const fold = unfolding(id, summary, async () => h("pre.text", {}, (await call("search.get", { id })).text));
  fold.querySelector("summary").toggleAttribute("data-first", id === sought);
  return h(`li.${role}`, {}, fold);
}

async function one(id, turn) {
  const { session, digest, summary, offset, turns } = await call("session.show", { id, limit: pageSize() });
  const rows = turn ? (await call("turn.timeline", { id: turn, before: AROUND, after: AROUND })).rows : turns;
  return [
    back("sessions", "All sessions"),
    h("section.card", {}, h("h2.large.text", {}, session.title || session.id), about(session),
      digest && h("div", {}, h("h3", {}, "Digest"), facts(digest.split("\n").map(labelled))),
      summary.length > 0 && h("div", {}, h("h3", {}, "Summary of earlier turns"),
        h("ul", {}, summary.map((line) => h("li.text", {}, line))))),
    section("Timeline",
      turn ? h("a", { href: href("sessions", { id }) }, "Go to the latest turns")
        : offset > 0 && [h("p.soft", {}, `${number(offset)} earlier`), showMore()],
      h("ol.timeline", {}, rows.map((each) => step(each, turn)))),
  ];
}

export default {
  title: "Sessions",
  key: "6",
  lead: "Conversations with agents, scrubbed of secrets.",
  icon: "M4 5h16v11H10l-4 4v-4H4z",
  follows: ["turns"],
  async draw({ id, turn }) {
    if (id) return one(id, turn);
    const { total, sessions } = await call("session.list", { limit: pageSize() });
    if (!total) {
      return (await call("session.capture")).enabled
        ? empty("No sessions yet", "Capture is on. The next conversation in this project will appear here.")
        : empty("Conversations are not recorded", "None is stored until you ask for it:", "ctx capture enable");
    }
    return [
      list(sessions.map((session) =>
        row(session.id, href("sessions", { id: session.id }),
          h("p.text", {}, session.title || session.id), about(session)))),
      total > sessions.length && showMore(),
    ];
  },
};
