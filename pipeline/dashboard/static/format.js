// Words, colours and numbers as the page shows them. Text only ever goes in as text.

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`).trim();

// Each flag has a shape, and a height in the strip under a plot, so that colour is never needed.
export const FLAGS = {
  stable: { mark: "▼", meaning: "at rest, or dying out", height: 0.02 },
  marginal: { mark: "◆", meaning: "sustained, or drifting", height: 0.05 },
  unstable: { mark: "▲", meaning: "growing", height: 0.1 },
  undetermined: { mark: "○", meaning: "too little to tell", height: 0 },
};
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
