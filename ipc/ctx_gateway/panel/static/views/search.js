import { call } from "../api.js";
import { h } from "../dom.js";
import { back, bar, capital, choice, code, count, empty, list, meta, notice, prose, row, tag, when } from "../parts.js";
import { recordHref, typeTag } from "../record.js";
import { href } from "../route.js";

const HITS = 30;
const KINDS = {
  "": "Everything", knowledge: "Knowledge", deadend: "Deadends", digest: "Digests", turn: "Turns", document: "Documents",
};

/** Matches may overlap, as the pairs of characters do by which Chinese is found, and are then one mark. */
function marked(text, terms) {
  const isMatched = Array(text.length).fill(false);
  for (const term of terms) {
    for (const { index } of text.matchAll(new RegExp(`(?=${term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "gi"))) {
      isMatched.fill(true, index, index + term.length);
    }
  }
  const starts = [...isMatched.keys()].filter((at) => isMatched[at] !== isMatched[at - 1]);
  return starts.map((start, place) => {
    const part = text.slice(start, starts[place + 1]);
    return isMatched[start] ? h("mark", {}, part) : part;
  });
}

async function whole(id) {
  const { kind, text, record } = await call("search.get", { id });
  const document = kind === "passage" && (await call("search.get", { id: record.documentId, head: 200 }));
  return [
    back("search", "Search"),
    h("section.card", {},
      document && h("h2.large.text", {}, [document.text.split("\n")[0], ...record.headings].join(" › ")),
      meta(typeTag(kind), code(id),
        document && h("a", { href: recordHref(document.id, "document") }, "The whole document"),
        record.session && h("a", { href: href("sessions", { id: record.session }) }, "Its conversation")),
      h("pre.text", {}, text)),
  ];
}

function found({ id, kind, score, preview, session, at, role, document, reviewNeeded, explain }, best) {
  const figures = Object.entries({ keywords: explain.keywordScore, meaning: explain.similarity })
    .map(([name, value]) => value !== null && `${name} ${value.toFixed(2)}`);
  const content = [
    h("p.text", {}, marked(preview, explain.matchedTerms)),
    meta(typeTag(kind), reviewNeeded && tag("needs review", "warn"), role, document, at && when(at),
      h("span", {}, bar(score / best), `score ${score.toFixed(2)}`), figures, capital(explain.why)),
  ];
  // A digest is named after the turn of its request.
  return row(id, session ? href("sessions", { id: session, turn: id.replace("digest-", "turn-") }) : recordHref(id, kind), content);
}

export default {
  title: "Search",
  key: "3",
  lead: "The search that agents use, with the reason for each hit.",
  icon: "M11 4a7 7 0 1 0 0 14a7 7 0 0 0 0-14M16 16l5 5",
  follows: ["records", "turns"],
  toolbar: () => [
    h("input", {
      type: "search", name: "q", placeholder: "Search Memory, sessions and documents", "aria-label": "Search", "data-first": true,
    }),
    choice("kind", "Kind", KINDS),
  ],
  async draw({ id, q = "", kind = "all" }) {
    if (id) return whole(id);
    if (!q.trim()) return empty("Ask as an agent would", "A few words, a question or an error message all work.");
    const result = await call("search.query", { query: q, kind, k: HITS, explain: true });
    return [
      result.notice && notice("plain", prose(capital(result.notice))),
      result.hits.length
        ? [h("h2.group", {}, count(result.hits.length, "hit"), h("span", {}, result.mode)),
          list(result.hits.map((hit) => found(hit, result.hits[0].score)))]
        : empty("Nothing matches", "Try other words. Candidates are not searched: they wait under Review."),
    ];
  },
};
