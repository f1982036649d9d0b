import { call } from "../api.js";
import { h } from "../dom.js";
import { injectionCard } from "../injection.js";
import { count, empty, list, notice, number, prose, row, section } from "../parts.js";
import { memoryRow } from "../record.js";
import { href } from "../route.js";
import { GROUPS, waitingIn } from "./review.js";
import { figures } from "./usage.js";

const [DAYS, CARDS, INJECTIONS, INJECTIONS_READ] = [7, 3, 3, 30];

function needs({ total, counts, items }) {
  if (!total) return section("Needs you", h("p.soft", {}, "Nothing waits for review."));
  return list([
    Object.entries(GROUPS).map(([waitingAs, title]) => waitingIn(counts, waitingAs) > 0 &&
      row(waitingAs, href("review", { waitingAs }),
        h("span.tally", {}, title, h("span.count", {}, number(waitingIn(counts, waitingAs)))))),
    h("h3.row", {}, "First in the queue"),
    items.map(({ id, record }) => memoryRow(record, href("review", { query: id }))),
  ], "Needs you");
}

function importing({ pendingImports }, sessions) {
  return section("Import",
    pendingImports > 0 && [
      h("progress", { "aria-label": "Import" }),
      h("p", {}, `${number(pendingImports)} still to read: past conversations, docs and commits.`),
    ],
    h("p.soft", {}, `${count(sessions, "conversation")} stored. `,
      !pendingImports && (sessions > 0 ? "Nothing waits to be read." : prose("`ctx setup --full` imports this project's history."))));
}

export default {
  title: "Overview",
  key: "0",
  lead: "What ctx has done for you, and what needs you.",
  icon: "M4 11l8-7l8 7v9h-5v-6H9v6H4z",
  follows: ["records", "activity", "turns", "imports"],
  async draw() {
    const [next, { injections }, { given }, queue, status, sessions] = await Promise.all([
      call("context.next"), call("panel.injections", { limit: INJECTIONS_READ }), call("usage.summary", { days: DAYS }),
      call("review.list", { limit: CARDS }), call("project.status"), call("session.list", { limit: 0 }),
    ]);
    const lately = injections.filter(({ items }) => items.length > 0).slice(0, INJECTIONS);
    return [
      status.warnings.map((warning) => notice("warn", prose(warning))),
      given.chars > 0 && [h("h2.group", {}, `The last ${DAYS} days`), figures(given)],
      h("div.split", {},
        h("div.stack", {},
          section("The next conversation starts with",
            next.text ? h("pre.text", {}, next.text) : h("p.soft", {}, "Nothing yet.")),
          lately.length > 0
            ? [h("h2.group", {}, "Given lately", h("a", { href: href("injections") }, "See all")), lately.map(injectionCard)]
            : injections.length > 0
              ? empty("No record was given lately", "Most prompts need none. Why not gives the reasons for any prompt.")
              : empty("No agent has been handed anything yet", "Connect your agents, then start a conversation:", "ctx setup")),
        h("div.stack", {}, needs(queue), importing(status, sessions.total))),
    ];
  },
};
