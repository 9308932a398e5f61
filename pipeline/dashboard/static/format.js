// Words and numbers as the page shows them. Text only ever goes in as text.

import { EVENT_DETAILS } from "./legend.js";

// Each unit's decimals and suffix.
const UNITS = { px: [1, " px"], mm: [null, " mm"], deg: [1, "°"], d: [2, " sd"], ratio: [2, ""] };

export const byId = (id) => document.getElementById(id);

export function number(value, digits, unit = "") {
  if (value == null) return "–";
  const text = Math.abs(value).toFixed(digits);
  return (value < 0 && Number(text) ? "−" : "") + text + unit;
}

export const suffix = (unit) => UNITS[unit]?.[1] ?? "";

// Millimetres, and numbers of no known unit, may be of any size, so they keep four figures.
export function quantity(value, unit) {
  const digits = UNITS[unit]?.[0];
  if (value == null || digits != null) return number(value, digits, suffix(unit));
  return String(Number(value.toPrecision(4))).replace("-", "−") + suffix(unit);
}

export function clock(t, digits = 2) {
  const whole = Number(t.toFixed(digits));
  if (whole < 60) return number(whole, digits, " s");
  return `${Math.floor(whole / 60)}:${(whole % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0")}`;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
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

export function describeEvent(event, severalSlots) {
  const lasted = event.end_t == null ? "" : `, ${number(event.end_t - event.begin_t, 2, " s")}`;
  const field = /\{(\w+):\.(\d)f\}/g;
  const details = (EVENT_DETAILS[event.kind] ?? "").replace(field, (_, name, digits) => number(event[name], digits));
  const words = {
    flag_changed: `${event.signal}: ${event.flag}`,
    marker: event.name,
    source_resized: `size is now ${event.width} × ${event.height}`,
  };
  const slot = severalSlots && event.slot != null ? `slot ${event.slot}, ` : "";
  return slot + (words[event.kind] ?? `${String(event.kind).replaceAll("_", " ")} ${details}`.trim() + lasted);
}
