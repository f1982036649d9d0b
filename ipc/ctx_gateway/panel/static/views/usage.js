import { call } from "../api.js";
import { h } from "../dom.js";
import { choice, empty, notice, number, prose, section, table, unfolding } from "../parts.js";

const WINDOWS = { 7: "Last 7 days", "": "Last 30 days", 90: "Last 90 days", 365: "Last year" };
const CHANNELS = { hook: "Hooks and the proxy", mcp: "MCP tools", shell: "Commands in an agent's shell" };
const GIVEN = [["Characters given", ({ chars }) => chars], ["Replies", ({ replies }) => replies]];
const GROWTH = [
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

const charts = (which, periods) => h("div.pairs", {}, which.map(([title, valueOf]) => chart(title, valueOf, periods)));

export const figures = ({ chars, conversations, memories, memoriesUsed }) =>
  h("div.figures", {},
    figure(conversations, conversations === 1 ? "conversation" : "conversations"),
    figure(chars, "characters given"),
    figure(memories, memories === 1 ? "Memory given" : "Memories given"),
    figure(memoriesUsed, "then read or said to help"));

async function wholeReport(days) {
  const { operations, trends, warnings } = await call("usage.report", { days, granularity: days > 90 ? "week" : "day" });
  const calls = Object.entries(operations.byOperation).map(([name, { calls: made, failures, durationMs }]) =>
    [name, ...[made, failures, Math.round(durationMs.p50), Math.round(durationMs.p95)].map(number)]);
  return [
    trends.length > 0 && charts(GROWTH, trends),
    calls.length > 0 && table(["Operation", "Calls", "Failed", "Median ms", "p95 ms"], calls),
    warnings.map((warning) => notice("plain", prose(warning))),
  ];
}

export default {
  title: "Usage",
  key: "8",
  lead: "What models were really given, and how much of it they used.",
  icon: "M5 20v-8M12 20V4M19 20V9",
  follows: ["records", "activity"],
  toolbar: () => choice("days", "Time", WINDOWS),
  async draw({ days = 30 }) {
    const { given, byDay } = await call("usage.summary", { days: Number(days) });
    return [
      given.chars > 0 ? [
        figures(given),
        charts(GIVEN, Object.entries(byDay).map(([periodStart, amount]) => ({ periodStart, ...amount }))),
        section("By channel", table(["Channel", "Replies", "Characters"], Object.entries(given.byChannel)
          .map(([name, { replies, chars }]) => [CHANNELS[name] ?? name, number(replies), number(chars)]))),
      ] : empty("Nothing was given in this time", "Figures appear once agents use ctx here.", "ctx setup"),
      // The whole report reads every Memory and checks the journal, which takes seconds in a large store.
      h("section.card", {}, unfolding(`report-${days}`, h("b", {}, "Growth and timings"), () => wholeReport(Number(days)))),
    ];
  },
};
