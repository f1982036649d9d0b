import { call } from "../api.js";
import { h } from "../dom.js";
import { bar, capital, choice, count, empty, meta, notice, prose, row, tag, when } from "../parts.js";
import { memoryHref, typeTag } from "../record.js";
import { href } from "../route.js";

const HITS = 30;
const KINDS = {
  "": "Everything", knowledge: "Knowledge", deadend: "Deadends", digest: "Digests", turn: "Turns", document: "Documents",
};

function marked(text, terms) {
  if (!terms.length) return text;
  const escaped = terms.toSorted((a, b) => b.length - a.length).map((term) => term.replace(/\W/g, "\\$&"));
  return text.split(new RegExp(`(${escaped.join("|")})`, "i")).map((part, place) =>
    (place % 2 ? h("mark", {}, part) : part));
}

function found({ id, kind, score, preview, session, at, role, document, reviewNeeded, explain }, best) {
  const figures = Object.entries({ keywords: explain.keywordScore, meaning: explain.similarity })
    .map(([name, value]) => value !== null && `${name} ${value.toFixed(2)}`);
  const content = [
    h("p.text", {}, marked(preview, explain.matchedTerms)),
    meta(typeTag(kind), reviewNeeded && tag("needs review", "warn"), role, document, at && when(at),
      h("span", {}, bar(score / best), `score ${score.toFixed(2)}`), figures, capital(explain.why)),
  ];
  if (kind === "document") return h("div.row", {}, content);
  // A digest is named after the turn of its request.
  return row(id, session ? href("sessions", { id: session, turn: id.replace("digest-", "turn-") }) : memoryHref(id), content);
}

export default {
  title: "Search",
  lead: "The search that agents use, with the reason for each hit.",
  icon: "M11 4a7 7 0 1 0 0 14a7 7 0 0 0 0-14M16 16l5 5",
  follows: ["records", "turns"],
  toolbar: () => [
    h("input", { type: "search", name: "q", placeholder: "Search Memory, sessions and documents", "aria-label": "Search" }),
    choice("kind", "Kind", KINDS),
  ],
  async draw({ q = "", kind = "all" }) {
    if (!q.trim()) return empty("Ask as an agent would", "A few words, a question or an error message all work.");
    const result = await call("search.query", { query: q, kind, k: HITS, explain: true });
    return [
      result.notice && notice("plain", prose(capital(result.notice))),
      result.hits.length
        ? [h("h2.group", {}, count(result.hits.length, "hit"), h("span", {}, result.mode)),
          h("div.card.rows", {}, result.hits.map((hit) => found(hit, result.hits[0].score)))]
        : empty("Nothing matches", "Try other words. Candidates are not searched: they wait under Review."),
    ];
  },
};
