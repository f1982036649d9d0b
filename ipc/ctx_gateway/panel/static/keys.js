// The keyboard.

import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { create } from "./forms.js";
import { facts } from "./parts.js";
import { href } from "./route.js";
import { undo } from "./verdicts.js";

const KEYS = [
  [["0", "9"], "Go to a view", " to "],
  [["w"], "Why a prompt is not given something"],
  [["/"], "Filter this list, or else search"],
  [["j", "k"], "Next and previous item"],
  [["Enter"], "Open the item"],
  [["a", "e", "r"], "Approve, edit, reject"],
  [["x", "X"], "Select the card, or all that are shown"],
  [["A", "R"], "Approve or reject the selected"],
  [["u"], "Undo the last verdict"],
  [["i", "r"], "Mark what was given as irrelevant, or wrong"],
  [["n"], "Write a new Memory"],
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
  const box = document.querySelector("main [type=search]");
  if (box) box.select();
  else location.assign(href("search"));
}

/** The control that this key works: the focused card's, or else the page's. */
function controlFor({ key, shiftKey }) {
  const card = document.activeElement.closest("article");
  if (key === "Enter") return card === document.activeElement && card.querySelector("[data-open]");
  const shortcut = shiftKey ? `Shift+${key.toUpperCase()}` : key;
  return [card, document.querySelector("main [data-page-keys]")]
    .flatMap((scope) => [...(scope?.querySelectorAll("[aria-keyshortcuts]") ?? [])])
    .find((control) => control.getAttribute("aria-keyshortcuts") === shortcut);
}

function actionFor(event) {
  const control = controlFor(event);
  return control ? () => control.click() : new Map([["u", undo], ["n", create]]).get(event.key);
}

export function listenForKeys(views) {
  const everywhere = new Map([
    ["j", () => step(1)],
    ["k", () => step(-1)],
    ["/", search],
    ["?", showKeys],
    ...Object.entries(views).map(([view, { key }]) => [key, () => location.assign(href(view))]),
  ]);
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (document.querySelector("dialog[open]")) return;
    let act;
    if (!target.matches("input:not([type=checkbox]), textarea, select")) {
      // A key that is held down must not approve the whole queue.
      act = everywhere.get(key) ?? (!event.repeat && actionFor(event));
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
