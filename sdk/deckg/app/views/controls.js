// Icons, buttons and forms. lit-html puts every value into the page as text.

import { set, state } from "../state.js";
import { html, nothing, svg } from "../vendor/lit-html/lit-html.js";
import icons from "../vendor/lucide/icons.js";

/** Every part of these icons is one of four shapes. */
const PARTS = {
  path: ({ d }) => svg`<path d=${d} />`,
  circle: ({ cx, cy, r }) => svg`<circle cx=${cx} cy=${cy} r=${r} />`,
  line: ({ x1, y1, x2, y2 }) => svg`<line x1=${x1} y1=${y1} x2=${x2} y2=${y2} />`,
  rect: ({ x, y, width, height, rx }) => svg`<rect x=${x} y=${y} width=${width} height=${height} rx=${rx} />`,
};

export const icon = (name) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">${icons[name].map(([tag, at]) => PARTS[tag](at))}</svg>`;

/**
 * A handler that runs one `action` at a time, ignores the second half of a double tap, and shows what goes wrong.
 * An Undo that fails stays on offer.
 */
export const doing = (action) => async (event) => {
  const control = event.currentTarget;
  event.preventDefault();
  if (event.detail > 1 || control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", true);
  try {
    await action(event);
  } catch (error) {
    set({ notice: { text: error.message, isError: true, undo: action === state.notice?.undo ? action : null } });
  } finally {
    control.removeAttribute("aria-busy");
  }
};

/** With `pressed`, true or false, it is a switch. `bare` shows the icon alone. */
export const button = (label, action, { symbol, kind = "", pressed, bare } = {}) => html`
  <button type="button" class=${kind} aria-pressed=${pressed ?? nothing} aria-label=${bare ? label : nothing}
    title=${bare ? label : nothing} @click=${doing(action)}>${symbol && icon(symbol)}${bare ? nothing : label}</button>`;

/** `submit` gets the fields' values by name. */
export const form = (submit, content, kind = "") => html`
  <form class=${kind} @submit=${doing((event) => submit(Object.fromEntries(new FormData(event.target))))}>${content}</form>`;

export const field = (label, name, { value = "", type = "text", required = true, max = 200 } = {}) => html`
  <label class="field">${label}
    <input name=${name} type=${type} .value=${value} ?required=${required} maxlength=${max} autocomplete="off">
  </label>`;

/** `choices` are [value, label]. */
export const options = (choices, chosen) =>
  choices.map(([value, label]) => html`<option value=${value} .selected=${value === chosen}>${label}</option>`);

export const needsDevice = () =>
  html`<p class="empty">${state.link === "away" ? "This stays on your device, which is out of reach." : "Loading…"}</p>`;
