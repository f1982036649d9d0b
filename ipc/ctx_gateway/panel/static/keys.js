// The keyboard.

import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { facts } from "./parts.js";
import { href, route } from "./route.js";

const KEYS = [
  [["1", "9"], "Go to a view", " to "],
  [["/"], "Search"],
  [["j", "k"], "Next and previous item"],
  [["Enter"], "Open the item"],
  [["a", "e", "r"], "Approve, edit, reject"],
  [["f"], "Forget the open Memory"],
  [["Ctrl", "Enter"], "Confirm a dialog", " + "],
  [["Esc"], "Leave a field or a dialog"],
];

export const showKeys = () =>
  ask("Keys", facts(KEYS.map(([keys, meaning, between = " "]) =>
    [keys.map((key, place) => [place > 0 && between, h("kbd", {}, key)]), meaning])));

function step(by) {
  const stops = [...document.querySelectorAll("main [data-stop]")];
  const place = stops.indexOf(document.activeElement.closest("[data-stop]"));
  stops[place < 0 ? 0 : place + by]?.focus();
}

function search() {
  if (route().view === "search") document.querySelector("main input").select();
  else location.assign(href("search"));
}

function press(key) {
  const scope = document.activeElement.closest("article") ?? document.querySelector("main [data-page-keys]");
  const buttons = [...(scope?.querySelectorAll("button[aria-keyshortcuts]") ?? [])];
  const button = buttons.find((one) => one.getAttribute("aria-keyshortcuts") === key);
  return button && (() => button.click());
}

export function listenForKeys(views) {
  const everywhere = new Map([
    ["j", () => step(1)],
    ["k", () => step(-1)],
    ["/", search],
    ["?", showKeys],
    ...views.map((view, place) => [String(place + 1), () => location.assign(href(view))]),
  ]);
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (document.querySelector("dialog[open]")) return;
    let act;
    if (!target.matches("input, textarea, select")) {
      // A key that is held down must not approve the whole queue.
      act = everywhere.get(key) ?? (!event.repeat && press(key));
    } else if (key === "Escape") {
      act = () => document.querySelector("main").focus();
    } else if (target.matches("input") && ["Enter", "ArrowDown"].includes(key)) {
      act = () => step(1);
    }
    if (!act) return;
    event.preventDefault();
    act();
  });
}
