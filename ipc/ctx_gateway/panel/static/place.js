// Keeping the reader's place: through a redraw, and on coming back to an address.

import { href, route } from "./route.js";

const places = new Map();
const lists = new Map();

const keyed = (within, key) => [...within.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === key);
const focusedIn = (body, selector) =>
  (body.contains(document.activeElement) ? document.activeElement.closest(selector) : null);

history.scrollRestoration = "manual";

/** Call it while the page of this address is still on show. */
export function leave(address, body) {
  places.set(address, { top: scrollY, key: focusedIn(body, "[data-key]")?.dataset.key });
  const { id, view, project } = route(address);
  if (!id) lists.set(`${view} ${project}`, address);
}

/** The address of a view's list, with the filter and the length that it last had. */
export const listHref = (view) => lists.get(`${view} ${route().project}`) ?? href(view);

export function arrive(body) {
  const { top = 0, key } = places.get(location.hash) ?? {};
  const known = key && keyed(body, key);
  scrollTo(0, top);
  if (known) known.focus({ preventScroll: true });
  else if (document.activeElement.matches("main")) body.querySelector("[data-first]")?.focus({ preventScroll: top > 0 });
}

/** `advance` lets the focus go to the next item if its own has gone. `focus` names the item that takes it. */
export function replaceKeepingPlace(body, tree, { advance, focus }) {
  const stops = () => [...body.querySelectorAll("[data-stop]")];
  const focused = focusedIn(body, "[data-key]");
  const place = Math.max(stops().indexOf(focusedIn(body, "[data-stop]")), 0);
  const unfolded = new Map([...body.querySelectorAll("details[open]")].map((fold) => [fold.dataset.fold, fold]));
  for (const fold of tree.querySelectorAll("details")) {
    if (unfolded.has(fold.dataset.fold)) fold.replaceWith(unfolded.get(fold.dataset.fold));
  }
  body.replaceChildren(...tree.childNodes);
  const [named, same] = [focus, focused?.dataset.key].map((key) => key && keyed(body, key));
  if (named) named.focus();
  else if (same && !same.disabled) same.focus({ preventScroll: true });
  // Only after the user's own action: otherwise the next key would judge a record that they have not read.
  else if (focused && advance) (stops()[place] ?? stops().at(-1))?.focus();
}
