// Elements and number formats. Text enters the page only as text nodes, so a user's names are never markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// `key` names a control across redraws, so that the focus returns to it.
export const button = (key, text, onclick, attributes = {}) =>
  html("button", { type: "button", "data-key": key, onclick, ...attributes }, text);

// A text box that acts on Enter. Escape, or leaving it, restores its value.
export function entry(key, label, value, onEnter, attributes = {}) {
  const onkeydown = ({ key: pressed, target }) => {
    const typed = target.value.trim();
    if (pressed === "Enter" || pressed === "Escape") target.value = value;
    if (pressed === "Enter" && typed !== value) onEnter(typed);
  };
  const onblur = ({ target }) => (target.value = value);
  const fixed = { type: "text", autocomplete: "off", spellcheck: "false", "data-key": key, "aria-label": label };
  return html("input", { ...fixed, value, onkeydown, onblur, ...attributes });
}

// `choices` are pairs of a value and its wording.
export function choice(key, label, choices, chosen, onChoose, attributes = {}) {
  const options = choices.map(([value, text]) => html("option", { selected: value === chosen }, text));
  const onchange = ({ target }) => onChoose(choices[target.selectedIndex][0]);
  return html("select", { "data-key": key, "aria-label": label, onchange, ...attributes }, options);
}

// Follows the pointer from a press until it is released. `onEnd` is told whether it was released or cancelled.
export function drag(event, onMove, onEnd) {
  if (event.button !== 0) return;
  const node = event.currentTarget;
  const following = new AbortController();
  const { signal } = following;
  const end = (released) => {
    following.abort();
    onEnd(released);
  };
  event.preventDefault();
  node.focus({ preventScroll: true });
  node.setPointerCapture(event.pointerId);
  node.addEventListener("pointermove", onMove, { signal });
  node.addEventListener("pointerup", () => end(true), { signal });
  node.addEventListener("pointercancel", () => end(false), { signal });
  node.addEventListener("keydown", ({ key }) => key === "Escape" && end(false), { signal });
}

const written = (value, options) => (value == null ? "–" : value.toLocaleString("en-US", options).replace("-", "−"));
const places = (digits) => ({ minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" });

export const fixed = (value, digits) => written(value, places(digits));
export const signed = (value, digits) => written(value, { ...places(digits), signDisplay: "exceptZero" });
export const percent = (value, digits = 1) => written(value, { ...places(digits), style: "percent" });
export function amount(value, signDisplay = "negative") {
  const digits = Math.abs(value) >= 100 && Number.isInteger(value) ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return written(value, { ...digits, signDisplay, useGrouping: false });
}
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
export const plural = (count, noun) => `${fixed(count, 0)} ${noun}${count === 1 ? "" : "s"}`;
export const clipped = (text, most) => (text.length > most ? `${text.slice(0, Math.max(most - 1, 1))}…` : text);

// A bad rate, or the mean of a continuous target.
export const rate = (state, value, digits = 1) => (state.logistic ? percent(value, digits) : amount(value));
export const rateName = (state) => (state.logistic ? "Bad rate" : "Mean");

// A change, coloured by whether it is for the better. One that rounds to nothing is grey.
export function delta(value, digits, better = value > 0) {
  if (value == null) return null;
  const tone = Number(value.toFixed(digits)) === 0 ? "same" : better ? "better" : "worse";
  return html("span", { class: `delta ${tone}` }, tone === "same" ? "same" : signed(value, digits));
}
