// Words, colours and numbers as the page shows them. Text only ever goes in as text.

import { FLAGS } from "./legend.js";

for (const [flag, { colour }] of Object.entries(FLAGS)) document.documentElement.style.setProperty(`--${flag}`, colour);

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`).trim();

export const CHANNEL_COLOURS = ["#6cb8ff", "#e89be0", "#e8ecf1", "#7fdcd4", "#c7b37a", "#a99bff"];

export const byId = (id) => document.getElementById(id);

export function number(value, digits, unit = "") {
  if (value == null) return "–";
  const text = Math.abs(value).toFixed(digits);
  return (value < 0 && Number(text) ? "−" : "") + text + unit;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

export function describeEvent(event, severalSlots) {
  const words = {
    flag_changed: `${event.signal}: ${event.flag}`,
    marker: `marker: ${event.name}`,
    source_resized: `size is now ${event.width} × ${event.height}`,
  };
  const slot = severalSlots && event.slot != null ? `slot ${event.slot}, ` : "";
  return slot + (words[event.kind] ?? String(event.kind).replace("_", " "));
}
