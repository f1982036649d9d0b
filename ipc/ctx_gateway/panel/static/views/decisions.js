import { call } from "../api.js";
import { h } from "../dom.js";
import { graph } from "../graph.js";
import { empty, list, pageSize, showMore } from "../parts.js";
import { idOf, memoryRow, recordsIn, reviewNotice, wording } from "../record.js";
import { href } from "../route.js";

export default {
  title: "Decisions",
  key: "5",
  lead: "What was decided, what it rests on, and what it replaced.",
  icon: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  follows: ["records"],
  async draw({ chosen, limit }) {
    const { memories, more } = await call("memory.browse", { type: "decision", all: true, limit: pageSize() });
    if (!memories.length) {
      return empty("No decisions yet", "Keep one with its reasons. When a premise is retired, it is flagged.",
        'ctx decide "Use SQLite" --reason "No server to run"');
    }
    const record = memories.find((memory) => idOf(memory) === chosen) ?? memories[0];
    const why = await call("decision.why", { subject: idOf(record) });
    const rows = memories.map((memory) => {
      const brief = { ...memory, reasons: [], alternatives: [] };
      const link = memoryRow(brief, href("decisions", { chosen: idOf(memory), limit }));
      link.setAttribute("aria-current", memory === record);
      return link;
    });
    return h("div.split", {},
      h("section.card.pinned", {}, h("div.large", {}, wording(record)), reviewNotice(record, recordsIn(why)), graph(why)),
      h("div.stack", {}, list(rows), more && showMore()));
  },
};
