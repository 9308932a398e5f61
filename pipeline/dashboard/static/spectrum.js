// A signal's power density on a scale of decades, with its modes marked.

import { begin, channelColour, colour, digitsOf, label, line, roundStep } from "./canvas.js";
import { figures } from "./format.js";

const MOST_DECADES = 8;
const AXIS_WIDTH = 3; // in rem

export function drawSpectrum(canvas, { hz, density }, modes, chosen) {
  const { context, width, height, rem } = begin(canvas);
  const [left, top, bottom] = [AXIS_WIDTH * rem, 1.2 * rem, height - 1.1 * rem];
  const levels = density.map(Math.log10);
  const high = Math.ceil(Math.max(...levels));
  const low = Math.max(Math.floor(Math.min(...levels, high - 1)), high - MOST_DECADES);
  const x = (frequency) => left + (frequency / hz.at(-1)) * (width - left);
  const y = (level) => top + ((high - Math.max(level, low)) / (high - low)) * (bottom - top);

  Object.assign(context, { strokeStyle: colour("line"), lineWidth: 1, lineJoin: "round" });
  for (let level = high; level >= low; level -= high - low > 4 ? 2 : 1) {
    line(context, left, y(level), width, y(level));
    label(context, `1e${level}`.replace("-", "−"), left - 4, y(level), "right");
  }
  label(context, `${chosen.unit || "unit"}²/Hz`, 0, 0.4 * rem, "left");
  const step = roundStep((hz.at(-1) * 5 * rem) / Math.max(width - left, rem));
  for (let tick = 0; x(tick * step) < width - 1.5 * rem; tick++) {
    label(context, `${(tick * step).toFixed(digitsOf(step))} Hz`, x(tick * step), height - 0.4 * rem, "center");
  }
  for (const mode of modes.filter(({ frequency_hz }) => frequency_hz)) {
    context.setLineDash([3, 3]);
    context.strokeStyle = colour(mode === chosen ? "text" : "quiet");
    line(context, x(mode.frequency_hz), top, x(mode.frequency_hz), bottom);
    if (mode === chosen) label(context, figures(mode.frequency_hz, 4, " Hz"), x(mode.frequency_hz), top / 2, "center", colour("text"));
  }
  context.setLineDash([]);
  Object.assign(context, { strokeStyle: channelColour(0), lineWidth: 1.5 });
  context.beginPath();
  levels.forEach((level, index) => context.lineTo(x(hz[index]), y(level)));
  context.stroke();
}
