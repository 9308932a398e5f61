// A signal's two plots. Each channel has a lane with an axis of its own, in its true values.

import { begin, channelColour, circle, colour, digitsOf, label, line, roundStep } from "./canvas.js";
import { number, suffix } from "./format.js";
import { FLAGS } from "./legend.js";

// The least range of a lane, so that noise is not blown up to look like motion.
const LEAST_RANGE = { px: 4, deg: 4, ratio: 0.1, d: 1 };
const HOLE = 8; // times the usual step between samples, beyond which no line joins them
const CIRCLE_REACH = 1.4;
// In rem. The style sheet leaves the last two free under the channels' names.
const AXIS_WIDTH = 4.4;
const STRIP_HEIGHT = 0.65;
const TIMES_HEIGHT = 0.95;

// `samples` are {t, frame, track, flag, values}, oldest first.
export function drawHistory(canvas, { now, span, samples, markers, estimate, signal }) {
  const { context, width, height, rem } = begin(canvas);
  const horizon = signal.horizon_s ?? 0;
  const right = width - AXIS_WIDTH * rem;
  const bottom = height - (STRIP_HEIGHT + TIMES_HEIGHT) * rem;
  const x = (t) => ((t - now + span) / (span + horizon)) * (right - 0.4 * rem);
  const plot = { context, rem, x, right, bottom };
  const steps = samples.slice(1, 32).map((sample, index) => sample.t - samples[index].t);
  const longest = HOLE * steps.sort((a, b) => a - b)[steps.length >> 1];
  const joins = samples.map(({ t, track }, i) => i > 0 && track === samples[i - 1].track && t - samples[i - 1].t <= longest);

  drawInterval(plot, samples, estimate);
  const laneHeight = bottom / signal.channels.length;
  signal.channels.forEach((_, channel) => {
    const values = samples.map((sample) => sample.values?.[channel] ?? null);
    const ahead = { t: now + horizon, value: estimate.prediction?.[channel] ?? null };
    const lane = { top: channel * laneHeight, height: laneHeight, unit: signal.units[channel], ink: channelColour(channel) };
    drawLane(plot, lane, samples, values, joins, ahead);
  });
  drawStrip(plot, samples, joins);
  drawMarkers(plot, markers);
  const step = roundStep((span * 4 * rem) / Math.max(right, rem));
  for (let ago = 0; x(now - ago) > rem; ago += step) {
    label(context, ago ? `−${ago.toFixed(digitsOf(step))} s` : "0", x(now - ago), height - 0.4 * rem, "center");
  }
}

// Round limits that hold all the values.
export function limits(values, unit) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const range = Math.max(most - least, LEAST_RANGE[unit] ?? (1e-3 * Math.abs(most) || 1e-3));
  const step = roundStep(range / 5);
  const middle = (least + most) / 2;
  const [low, high] = [Math.floor((middle - range / 2) / step) * step, Math.ceil((middle + range / 2) / step) * step];
  return { low, high, digits: digitsOf(step) };
}

function drawLane({ context, rem, x, right }, { top, height, unit, ink }, samples, values, joins, ahead) {
  const known = [...values, ahead.value].filter((value) => value !== null);
  if (!known.length) return;
  const { low, high, digits } = limits(known, unit);
  const margin = 0.42 * rem;
  const y = (value) => top + margin + ((high - value) / (high - low)) * (height - 2 * margin);
  Object.assign(context, { strokeStyle: colour("line"), lineWidth: 1, lineJoin: "round" });
  for (const value of [low, high]) {
    line(context, 0, y(value), right, y(value));
    Object.assign(context, { fillStyle: ink, textAlign: "left" });
    context.fillText(number(value, digits, suffix(unit)), right + 3, y(value), AXIS_WIDTH * rem - 3);
  }
  Object.assign(context, { strokeStyle: ink, lineWidth: 1.5 });
  context.beginPath();
  values.forEach((value, index) => {
    if (value === null) return;
    context[joins[index] && values[index - 1] !== null ? "lineTo" : "moveTo"](x(samples[index].t), y(value));
  });
  context.stroke();
  if (ahead.value === null) return;
  circle(context, x(ahead.t), y(ahead.value), 0.22 * rem);
  context.stroke();
}

// An interval that began before the first sample is shaded from there, and its b is not marked.
function drawInterval({ context, rem, x, bottom }, samples, { b, e }) {
  const first = b == null ? null : samples.find(({ frame }) => frame >= b);
  const last = samples.findLast(({ frame }) => frame <= e);
  if (!first || !last) return;
  context.fillStyle = colour("shade");
  context.fillRect(x(first.t), 0, x(last.t) - x(first.t), bottom);
  if (samples[0].frame <= b) label(context, "b", x(first.t) - 2, bottom - 0.9 * rem, "right");
}

function drawStrip({ context, rem, x, bottom }, samples, joins) {
  let from = 0;
  samples.forEach(({ flag, t }, index) => {
    const next = joins[index + 1] ? samples[index + 1] : null;
    if (next?.flag === flag) return;
    const height = Math.max(FLAGS[flag].height * STRIP_HEIGHT * rem, 1);
    const left = x(samples[from].t);
    context.fillStyle = colour(flag);
    context.fillRect(left, bottom + STRIP_HEIGHT * rem - height, Math.max(x(next?.t ?? t) - left, 1), height);
    from = index + 1;
  });
}

function drawMarkers({ context, rem, x, bottom }, markers) {
  Object.assign(context, { strokeStyle: colour("text"), lineWidth: 1 });
  context.setLineDash([3, 3]);
  let free = 0; // where the last name's room ends
  for (const { t, name } of markers) {
    line(context, x(t), 0, x(t), bottom);
    if (x(t) - context.measureText(name).width > free) label(context, name, x(t) - 3, 0.5 * rem, "right", colour("text"));
    free = x(t);
  }
  context.setLineDash([]);
}

export function drawCircle(canvas, system, flag) {
  const { context, width, height, rem } = begin(canvas);
  const unit = Math.min(width, height) / 2 / CIRCLE_REACH;
  context.translate(width / 2, height / 2);
  context.strokeStyle = channelColour(0);
  context.globalAlpha = 0.25;
  system?.gershgorin.centres.forEach((centre, index) => {
    circle(context, centre * unit, 0, system.gershgorin.radii[index] * unit);
    context.stroke();
  });
  Object.assign(context, { globalAlpha: 1, strokeStyle: colour("quiet") });
  circle(context, 0, 0, unit);
  context.stroke();
  const { re, im } = system?.eigenvalues ?? { re: [], im: [] };
  const sizes = re.map((_, index) => Math.hypot(re[index], im[index]));
  sizes.forEach((size, index) => {
    const leads = size > Math.max(...sizes) - 1e-9;
    context.fillStyle = colour(leads ? flag : "quiet");
    circle(context, re[index] * unit, -im[index] * unit, (leads ? 0.3 : 0.17) * rem);
    context.fill();
  });
}
