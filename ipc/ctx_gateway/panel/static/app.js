// The frame: signing in, choosing a view, drawing it, and keeping it current.
//
// A view has a title, a lead, an icon, the change counters that it `follows`, an optional `toolbar`, and
// `draw(route)`, which returns elements. Drawing never changes the store.

import { call, enter, listProjects } from "./api.js";
import { h, icon, present } from "./dom.js";
import { listenForKeys, showKeys } from "./keys.js";
import { capital, empty, notice, number, prose } from "./parts.js";
import { amend, href, route } from "./route.js";
import decisions from "./views/decisions.js";
import health from "./views/health.js";
import injections from "./views/injections.js";
import memories from "./views/memories.js";
import review from "./views/review.js";
import search from "./views/search.js";
import sessions from "./views/sessions.js";
import task from "./views/task.js";
import usage from "./views/usage.js";

const VIEWS = { task, review, search, memories, decisions, sessions, injections, usage, health };
const THEMES = ["system", "light", "dark"];
const [POLL_MS, RETRY_MS, TYPING_MS] = [1000, 4000, 150];
// An edit to a file can make a Memory stale, and does not change the store.
const REDRAW_MS = 30000;

const byId = (id) => document.getElementById(id);
const main = byId("main");
const body = h("div.body", {});
const outage = h("div", {});
let projects = null;
let shown = {};
let counters = null;
let drawing = 0;
let drawnAt = 0;
let drawnTree = null;
let advancing = false;
let waiting = 0;

function showBlocked(title, advice, command) {
  projects = null;
  shown = {};
  byId("side").hidden = true;
  main.replaceChildren(empty(title, advice, command));
}

function failure(error) {
  if (error.code === "unauthorized") {
    showBlocked("Open the panel from your terminal", "A link works once, and stopping the gateway signs you out.", "ctx open");
  }
  return notice("bad", prose(error.message));
}

async function navigate() {
  const link = location.hash.match(/^#link=([\w-]+)/)?.[1];
  if (link) {
    history.replaceState(null, "", "#/task");
    // A used link is no error if this browser is still signed in.
    amend({ project: await enter(link).catch(() => "") });
  }
  if (link || !projects) {
    try {
      projects = await listProjects();
    } catch (error) {
      const said = failure(error);
      if (error.code !== "unauthorized") main.replaceChildren(said);
      return;
    }
  }
  if (!projects.length) return showBlocked("No projects yet", "Run this in a project, and then `ctx open`.", "ctx init");
  amend({ project: route().project || projects[0].id, view: Object.hasOwn(VIEWS, route().view) ? route().view : "task" });
  const [before, now] = [shown, route()];
  shown = now;
  const arrived = ["view", "project", "id"].some((key) => before[key] !== now[key]);
  if (before.project !== now.project) {
    [counters, waiting] = [null, 0];
    countWaiting();
  }
  drawSide();
  if (arrived) drawPage(VIEWS[now.view], now);
  for (const control of main.querySelectorAll(".toolbar [name]")) control.value = now[control.name] ?? "";
  await draw();
}

function drawSide() {
  const { project, view } = route();
  const names = new Map(projects.map(({ id, name, root }) =>
    [id, projects.filter((other) => other.name === name).length > 1 ? root : name]));
  if (!names.has(project)) names.set(project, project.split(/[\\/]/).pop());
  byId("project").replaceChildren(...[...names].map(([value, name]) =>
    h("option", { value, selected: value === project }, name)));
  byId("views").replaceChildren(...Object.entries(VIEWS).map(([name, { title, icon: path }]) =>
    h("a", { href: href(name), "aria-current": name === view && "page" },
      icon(path), title, name === "review" && h("span.count", {}, waiting > 0 && number(waiting)))));
  byId("side").hidden = false;
  document.title = `${VIEWS[view].title} · ${names.get(project)} · ctx`;
}

function drawPage(view, now) {
  let timer;
  const oninput = ({ target }) => {
    amend({ [target.name]: target.value, limit: null });
    clearTimeout(timer);
    timer = setTimeout(draw, TYPING_MS);
  };
  const toolbar = !now.id && view.toolbar && h("div.toolbar", { oninput }, view.toolbar());
  const header = h("header", {}, h("h1", {}, view.title), h("p.soft", {}, view.lead));
  drawnTree = null;
  body.replaceChildren();
  main.replaceChildren(...present([header, outage, toolbar, body]));
  (main.querySelector(".toolbar input") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function draw() {
  if (!projects) return;
  const [turn, now] = [++drawing, route()];
  if (!Object.hasOwn(VIEWS, now.view)) return;
  body.setAttribute("aria-busy", "true");
  const content = await VIEWS[now.view].draw(now).catch(failure);
  if (turn !== drawing) return;
  const tree = h("div", {}, content);
  if (!tree.isEqualNode(drawnTree)) {
    const first = !drawnTree;
    drawnTree = tree.cloneNode(true);
    replaceKeepingPlace(tree);
    if (first) body.querySelector("[data-first]")?.focus();
  }
  [advancing, drawnAt] = [false, Date.now()];
  body.setAttribute("aria-busy", "false");
}

function replaceKeepingPlace(tree) {
  const stops = () => [...body.querySelectorAll("[data-stop]")];
  const focused = body.contains(document.activeElement) ? document.activeElement.closest("[data-key]") : null;
  const place = stops().indexOf(focused);
  const unfolded = new Map([...body.querySelectorAll("details[open]")].map((fold) => [fold.dataset.fold, fold]));
  for (const fold of tree.querySelectorAll("details")) {
    if (unfolded.has(fold.dataset.fold)) fold.replaceWith(unfolded.get(fold.dataset.fold));
  }
  body.replaceChildren(...tree.childNodes);
  if (!focused) return;
  const same = [...body.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === focused.dataset.key);
  // Only after the user's own action: otherwise the next key would judge a record that they have not read.
  if (same) same.focus({ preventScroll: true });
  else if (advancing) (stops()[place] ?? stops().at(-1))?.focus();
}

async function countWaiting() {
  const { project } = route();
  const queue = await call("review.list", { limit: 0 }).catch(() => null);
  if (!queue || project !== route().project) return;
  waiting = queue.total;
  byId("views").querySelector(".count")?.replaceChildren(waiting > 0 ? number(waiting) : "");
}

function showLive(error) {
  const said = error ? "Not live" : "Live";
  if (byId("live").textContent !== said) byId("live").textContent = said;
  byId("live").className = error ? "off" : "on";
  outage.replaceChildren(...present(error && failure(error)));
}

/** Redraw if the store has changed. Returns how long to wait before the next poll. */
async function poll() {
  // A dialog hands the focus back to the element that opened it, which must still be there.
  if (!projects || !shown.view || document.hidden || document.querySelector("dialog")) return POLL_MS;
  let fresh;
  try {
    fresh = await call("panel.pulse");
  } catch (error) {
    counters = null;
    showLive(error);
    return RETRY_MS;
  }
  showLive();
  const { follows, everyPoll } = VIEWS[shown.view] ?? { follows: [] };
  const [last, overdue] = [counters, Date.now() - drawnAt > REDRAW_MS];
  const moved = (part) => overdue || last?.[part] !== fresh[part];
  counters = fresh;
  await Promise.all([moved("records") && countWaiting(), (everyPoll || overdue || follows.some(moved)) && draw()]);
  return POLL_MS;
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = `Theme: ${capital(theme)}`;
  localStorage.setItem("ctx.theme", theme);
}

setTheme(THEMES.find((theme) => theme === localStorage.getItem("ctx.theme")) ?? "system");
byId("theme").onclick = () =>
  setTheme(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length]);
byId("keys").onclick = showKeys;
byId("project").onchange = ({ target }) => location.assign(href(route().view, { project: target.value }));
addEventListener("hashchange", navigate);
addEventListener("focus", () => (drawnAt = 0));
addEventListener("refresh", ({ detail }) => {
  advancing = Boolean(detail?.advance);
  draw();
  countWaiting();
});
listenForKeys(Object.keys(VIEWS));

await navigate();
for (;;) {
  const pause = await poll();
  await new Promise((resume) => setTimeout(resume, pause));
}
