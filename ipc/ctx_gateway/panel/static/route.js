// Where the panel is. The address holds all of it, so reloading, Back and bookmarks work.

export function route(address = location.hash) {
  const [path, query] = address.replace(/^#\/?/, "").split(/\?(.*)/s);
  return { ...Object.fromEntries(new URLSearchParams(query)), view: path };
}

export function href(view, parameters = {}) {
  const kept = Object.entries({ project: route().project, ...parameters });
  return `#/${view}?${new URLSearchParams(kept.filter(([name, value]) => name !== "view" && value))}`;
}

/** Change the address without a new entry in the history, and without drawing. */
export const amend = (changes) =>
  history.replaceState(null, "", href(changes.view ?? route().view, { ...route(), ...changes }));

/** Ask for the current view to be drawn again from the store. The promise is kept once it has been. */
export const refresh = (wishes) =>
  new Promise((done) => dispatchEvent(new CustomEvent("refresh", { detail: { ...wishes, done } })));
