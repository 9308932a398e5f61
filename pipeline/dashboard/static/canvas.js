// What every drawing needs: the theme's colours, and a sharp, empty canvas.

import { FLAGS } from "./legend.js";

const root = document.documentElement;
for (const [flag, { colour }] of Object.entries(FLAGS)) root.style.setProperty(`--${flag}`, colour);

const CHANNELS = 4; // colours in the style sheet
const style = getComputedStyle(root);
const colours = new Map();
export const theme = matchMedia("(prefers-color-scheme: dark)");
theme.addEventListener("change", () => colours.clear());

export function colour(name) {
  if (!colours.has(name)) colours.set(name, style.getPropertyValue(`--${name}`).trim());
  return colours.get(name);
}

export const channelColour = (index) => colour(`channel${index % CHANNELS}`);

export const remInPixels = () => parseFloat(style.fontSize);

// The context draws in CSS pixels.
export function begin(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const context = canvas.getContext("2d");
  const rem = remInPixels();
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `${0.75 * rem}px system-ui, sans-serif`;
  context.textBaseline = "middle";
  return { context, width, height, rem };
}

export function line(context, x0, y0, x1, y1) {
  context.beginPath();
  context.moveTo(x0, y0);
  context.lineTo(x1, y1);
  context.stroke();
}

export function circle(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

export function label(context, text, x, y, align, ink = colour("quiet")) {
  context.fillStyle = ink;
  context.textAlign = align;
  context.fillText(text, x, y);
}

// The least of 1, 2 or 5 times a power of ten that is at least `size`.
export function roundStep(size) {
  const decade = 10 ** Math.floor(Math.log10(size));
  return [1, 2, 5, 10].find((step) => step * decade >= size * (1 - 1e-9)) * decade;
}

// The decimals that multiples of a round step need.
export const digitsOf = (step) => Math.min(Math.max(Math.ceil(-Math.log10(step) - 1e-9), 0), 20);
