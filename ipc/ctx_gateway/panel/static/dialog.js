// Dialogs and toasts.

import { h } from "./dom.js";
import { capital, failed, optionsOf, prose } from "./parts.js";

const TOAST_MS = 4000;
let toastTimer;

const clearToast = () => document.getElementById("toast").replaceChildren();

/** One with a button stays longer, and its key works after it has gone. */
function toast(message, tone, button) {
  document.getElementById("toast").replaceChildren(h(`div.${tone}`, {}, h("span", {}, prose(message)), button));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(clearToast, TOAST_MS * (button ? 8 : tone === "bad" ? 3 : 1));
}

export const complain = (error) => toast(error.message, "bad");

/** Say how a write went: `done`, unless its result has more to say. */
export function report(result, done, button) {
  if (result.status === "queued") toast("Queued: the service will apply it.", "plain");
  else if (result.warning) toast(`${done}. ${capital(result.warning)}`, "bad", button);
  else toast(done, "plain", button);
}

export const field = (label, name, value = "", { options, ...attributes } = {}) =>
  h("label", {}, label,
    options ? h("select", { name }, optionsOf(options, value))
      : attributes.rows ? h("textarea", { name, ...attributes }, value)
        : h("input", { name, value, autocomplete: "off", ...attributes }));

/**
 * `submit` gets the fields. If it fails, the dialog stays open with the reason and all that was typed.
 * `choices` are buttons that only close it. The promise gives the key of the one that did, if any.
 */
export function ask(title, body, { confirm, tone = "primary", submit, choices } = {}) {
  const fault = h("div", { role: "alert" });
  const button = submit && h(`button.${tone}`, { type: "submit" }, confirm);
  const closers = Object.entries({ "": submit || choices ? "Cancel" : "Close", ...choices }).map(([key, label]) =>
    h("button", { type: "button", onclick: () => dialog.close(key) }, label));
  const onsubmit = async (event) => {
    event.preventDefault();
    if (button.disabled) return;
    button.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fault.replaceChildren(failed(error));
      button.disabled = false;
    }
  };
  const onkeydown = (event) => {
    if (submit && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const form = h("form", { onsubmit, onkeydown },
    h("h2", {}, title), body, fault, h("div.actions", {}, closers, button));
  const dialog = h("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue);
  }));
}
