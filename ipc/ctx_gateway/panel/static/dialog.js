// Dialogs and toasts.

import { h } from "./dom.js";
import { notice, prose } from "./parts.js";

const TOAST_MS = 4000;
let toastTimer;

export function toast(message, tone = "plain") {
  const place = document.getElementById("toast");
  place.replaceChildren(h(`div.${tone}`, {}, prose(message)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), tone === "bad" ? 3 * TOAST_MS : TOAST_MS);
}

export const field = (label, name, value = "", { rows, required } = {}) =>
  h("label", {}, label,
    rows ? h("textarea", { name, rows, required }, value) : h("input", { name, value, autocomplete: "off" }));

/** `submit` gets the fields. If it fails, the dialog stays open with the reason and all that was typed. */
export function ask(title, body, { confirm, tone = "primary", submit } = {}) {
  const fault = h("div", { role: "alert" });
  const button = submit && h(`button.${tone}`, { type: "submit" }, confirm);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, submit ? "Cancel" : "Close");
  const onsubmit = async (event) => {
    event.preventDefault();
    if (button.disabled) return;
    button.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fault.replaceChildren(notice("bad", prose(error.message)));
      button.disabled = false;
    }
  };
  const onkeydown = (event) => {
    if (submit && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  const form = h("form", { onsubmit, onkeydown },
    h("h2", {}, title), body, fault, h("div.actions", {}, cancel, button));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
