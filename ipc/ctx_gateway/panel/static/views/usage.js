import { call } from "../api.js";
import { h } from "../dom.js";
import { choice, empty, notice, number, prose, section, table } from "../parts.js";

const WINDOWS = { 7: "Last 7 days", "": "Last 30 days", 90: "Last 90 days", 365: "Last year" };
const CHARTS = [
  ["Calls", (period) => period.usageOperations],
  ["Tokens handed over, estimated", (period) => period.estimatedOutputTokens],
  ["Memories added", (period) => period.knowledgeCreated + period.deadendsCreated],
  ["Memories marked as helpful", (period) => period.recordsUsed],
];

const day = (at) => new Date(at).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
const figure = (value, label) => h("div.card.figure", {}, h("b", {}, number(value)), h("span.soft", {}, label));

function chart(title, valueOf, periods) {
  const most = Math.max(...periods.map(valueOf));
  const said = (period) => `${day(period.periodStart)}: ${number(valueOf(period))}`;
  const label = periods.filter(valueOf).map(said).join("; ") || "None";
  return section(title, h("div.chart", {},
    h("div.axis", {}, most ? number(most) : "None in this time"),
    h("div.columns", { role: "img", "aria-label": label }, periods.map((period) =>
      h("div", { title: said(period) },
        valueOf(period) > 0 && h("div", { style: { height: `${(100 * valueOf(period)) / most}%` } })))),
    h("div.axis", {}, [periods[0], periods.at(-1)].map((period) => h("span", {}, day(period.periodStart))))));
}

export default {
  title: "Usage",
  lead: "What is stored, what was reused, and what handing it over cost.",
  icon: "M5 20v-8M12 20V4M19 20V9",
  // The report reads the whole activity stream, which is too much to do on every tool call.
  follows: ["records"],
  toolbar: () => choice("days", "Time", WINDOWS),
  async draw({ days = 30 }) {
    const { assets, reuse, investment, operations, trends, warnings } =
      await call("usage.report", { days: Number(days), granularity: days > 90 ? "week" : "day" });
    const calls = Object.entries(operations.byOperation);
    if (!calls.length && !assets.knowledge.total && !assets.deadends.total) {
      return empty("Nothing to chart yet", "Figures appear once agents use ctx here.", "ctx setup");
    }
    return [
      h("div.figures", {},
        figure(calls.reduce((sum, [, totals]) => sum + totals.calls, 0), "calls"),
        figure(investment.contextOutputTokens.value ?? 0, "tokens handed over"),
        figure(assets.rawVerifiedAssetCount, "verified Memories"),
        figure(reuse.usedVerifiedAssetCount, "of them have helped")),
      trends.length > 0 && h("div.pairs", {}, CHARTS.map(([title, valueOf]) => chart(title, valueOf, trends))),
      calls.length > 0 && section("By operation", table(
        ["Operation", "Calls", "Failed", "Median ms", "p95 ms", "Tokens"],
        calls.map(([name, { calls: made, failures, durationMs, estimatedOutputTokens }]) =>
          [name, ...[made, failures, Math.round(durationMs.p50), Math.round(durationMs.p95), estimatedOutputTokens]
            .map(number)]))),
      warnings.map((warning) => notice("plain", prose(warning))),
    ];
  },
};
