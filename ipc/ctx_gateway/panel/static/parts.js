// The pieces of which every view is made.

import { h, present } from "./dom.js";
import { listHref } from "./place.js";
import { href, route } from "./route.js";

const UNITS = [["year", 31536e3], ["month", 2592e3], ["day", 86400], ["hour", 3600], ["minute", 60]];
const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const PAGE = 50;

export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const words = (key) => key.replace(/([a-z])([A-Z])/g, "$1 $2").replaceAll("_", " ").toLowerCase();
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function when(at) {
  const date = new Date(at);
  const seconds = (date - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  const said = unit ? RELATIVE.format(Math.trunc(seconds / size), unit) : "just now";
  return h("time", { datetime: at, title: date.toLocaleString() }, said);
}

/** For ctx's own sentences, in which a command stands between backticks. */
export const prose = (text) => text.split("`").map((part, place) => (place % 2 ? code(part) : part));
export const code = (text) => h("code", {}, text);
export const tag = (text, tone = "plain") => h(`span.tag.${tone}`, {}, text);
export const meta = (...items) => h("div.meta", {}, present(items).map((item) => h("span", {}, item)));
export const notice = (tone, ...children) => h(`div.notice.${tone}`, {}, h("div", {}, children));
export const failed = (error) => notice("bad", prose(error.message));
export const joined = (items) => items.map((item, place) => [place > 0 && ", ", item]);
export const section = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);

export const empty = (title, advice, command) =>
  h("div.empty", {}, h("h2", {}, title), h("p", {}, prose(advice)), command && h("pre", {}, command));

export const facts = (pairs) =>
  h("dl.facts", {}, pairs.map(([name, value]) =>
    present(value).length > 0 && [h("dt", {}, name), h("dd", {}, value)]));

export const table = (heads, rows) =>
  h("div.scrolls", {}, h("table", {},
    h("thead", {}, h("tr", {}, heads.map((head) => h("th", { scope: "col" }, head)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))))));

export const bar = (share) =>
  h("span.bar", { "aria-hidden": "true" }, h("span", { style: { width: `${Math.min(share, 1) * 100}%` } }));

/** A link that `j` and `k` stop at. */
export const row = (key, target, ...children) =>
  h("a.row", { href: target, "data-key": key, "data-stop": true }, children);

export const list = (rows, title) => h("section.card.rows", {}, title && h("h2", {}, title), rows);

/** A button that `key` presses too, while the focus is in its card or on its page. */
export function action(label, key, act, tone = "plain") {
  // The second click of a double-click may land on the next card's button, which has moved into its place.
  const onclick = ({ detail }) => detail < 2 && act();
  return h(`button.${tone}`, { type: "button", onclick, "aria-keyshortcuts": key },
    label, key && h("kbd", { "aria-hidden": "true" }, key.replace("Shift+", "")));
}

export const back = (view, label) => h("a.back", { href: listHref(view) }, `← ${label}`);

export const pageSize = () => Math.max(Math.trunc(Number(route().limit)) || 0, PAGE);

export const showMore = () =>
  h("a.button.more", { href: href(route().view, { ...route(), limit: pageSize() + PAGE }), "data-key": "more" },
    "Show more");

export const optionsOf = (options, chosen) =>
  Object.entries(options).map(([value, text]) => h("option", { value, selected: value === chosen }, text));

/** A field of a toolbar: its value lives in the address, under `name`. */
export const choice = (name, label, options) => h("select", { name, "aria-label": label }, optionsOf(options));

export const filterBox = () =>
  h("input", { type: "search", name: "query", placeholder: "Filter by words or id", "aria-label": "Filter" });

/** Content that is fetched when first opened. It stays open through live updates. */
export function unfolding(key, summary, load) {
  const body = h("div.unfolded", {});
  const ontoggle = async ({ target }) => {
    if (!target.open || body.hasChildNodes()) return;
    body.append(...present(await load().catch(failed)));
  };
  return h("details", { ontoggle, "data-fold": key },
    h("summary", { "data-key": key, "data-stop": true }, summary), body);
}
