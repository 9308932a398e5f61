// Words and numbers as the page shows them. Text only ever goes in as text.

import { EVENT_DETAILS } from "./legend.js";

// Each unit's decimals and suffix.
const UNITS = { px: [1, " px"], mm: [null, " mm"], deg: [1, "°"], d: [2, " sd"], ratio: [2, ""] };

const WORD_BREAK = /(?<=\w[_./\\])(?=[a-z])|(?<=[a-z])(?=[A-Z])/;

export const byId = (id) => document.getElementById(id);

export function number(value, digits, unit = "") {
  if (value == null) return "–";
  const text = Math.abs(value).toFixed(digits);
  return (value < 0 && Number(text) ? "−" : "") + text + unit;
}

export const suffix = (unit) => UNITS[unit]?.[1] ?? (unit ? ` ${unit}` : "");

// Millimetres, and numbers of no known unit, may be of any size, so they keep four figures.
export function quantity(value, unit) {
  const digits = UNITS[unit]?.[0];
  if (value == null || digits != null) return number(value, digits, suffix(unit));
  return String(Number(value.toPrecision(4))).replace("-", "−") + suffix(unit);
}

// The decimals that show so many significant figures.
const decimals = (value, count) => (value ? Math.min(Math.max(count - 1 - Math.floor(Math.log10(Math.abs(value))), 0), 20) : 0);

export const figures = (value, count, unit = "") => number(value, decimals(value, count), unit);

// Down to its standard error's first figure, or to its second where the value is as small.
export function measured(value, error, unit = "") {
  if (value == null || !(error > 0)) return figures(value, 3, unit);
  const digits = Math.max(decimals(error, 1), Math.min(decimals(value, 2), decimals(error, 2)));
  return `${number(value, digits)} ± ${number(error, digits)}${unit}`;
}

export function dampingOf({ damping_ratio, decay_per_s, decay_se, frequency_hz }) {
  if (!frequency_hz) return figures(damping_ratio, 3);
  return measured(damping_ratio, decay_se / Math.hypot(decay_per_s, 2 * Math.PI * frequency_hz));
}

export function clock(t, digits = 2) {
  const whole = Number(t.toFixed(digits));
  if (whole < 60) return number(whole, digits, " s");
  return `${Math.floor(whole / 60)}:${(whole % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0")}`;
}

// The decimals for times within a span, which in high-speed video may be a few milliseconds.
export const digitsWithin = (begin, end, least) => Math.max(decimals(end - begin, least + 1), least);

export const period = (begin, end, digits = 2) => `${clock(begin, digits).replace(" s", "")}–${clock(end, digits)}`;

// A long name or path may wrap between its words.
export function setText(node, text) {
  if (node.textContent === text) return;
  const [first, ...rest] = String(text).split(WORD_BREAK);
  node.replaceChildren(first, ...rest.flatMap((word) => [element("wbr"), word]));
}

export function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// Gives `parent` a child for each row, and writes the row's texts into that child's own. Nodes are kept, so that
// a selection, a focus or a click outlasts the change.
export function fill(parent, rows, [tag, ...cellTags]) {
  while (parent.children.length > rows.length) parent.lastChild.remove();
  rows.forEach((cells, index) => {
    const row = parent.children[index] ?? parent.appendChild(element(tag, ...cellTags.map((cell) => element(cell))));
    cells.forEach((text, column) => setText(row.children[column], text));
  });
}

// Users name kinds of their own, so a kind is any text.
export const kindName = (kind) => String(kind).replaceAll("_", " ");

export function describeEvent(event, severalSlots) {
  const lasted = event.end_t == null ? "" : `, ${number(event.end_t - event.begin_t, 2, " s")}`;
  const field = /\{(\w+):\.(\d)f\}/g;
  const template = Object.hasOwn(EVENT_DETAILS, event.kind) ? EVENT_DETAILS[event.kind] : "";
  const details = template.replace(field, (_, name, digits) => number(event[name], digits));
  const words = new Map([
    ["flag_changed", `${event.signal}: ${event.flag}`],
    ["marker", event.name],
    ["person changed", `now person ${event.person}, was ${event.previous}`],
    ["source_resized", `size is now ${event.width} × ${event.height}`],
  ]);
  const slot = severalSlots && event.slot != null ? `slot ${event.slot}, ` : "";
  if (event.isOpen) return `${slot}${kindName(event.kind)}, no end yet`;
  return slot + (words.get(event.kind) ?? `${kindName(event.kind)} ${details}`.trim() + lasted);
}
