// The timeline's rows: markers, each kind of interval event, other events, and each signal's flags.

import { channelColour, colour, digitsOf, label, roundStep } from "./canvas.js";
import { clock, kindName } from "./format.js";
import { FLAGS } from "./legend.js";

export const NAMES_WIDTH = 6.5; // in rem, as the next is
export const ROW_HEIGHT = 1;

// Each has a `name`, the `entries` that can be clicked, and `bars` of {from, to, ink, height}.
export function lanesOf({ markers, shown, flags, damage }, slot, { reached, full_at }) {
  const until = full_at ?? reached;
  const lastKnown = (t) => damage.find(({ end_t }) => end_t > t)?.at ?? until; // damage may have taken an event's end
  const lane = (name, entries, ink) => {
    const bars = entries.map(({ t, at, end_t, isOpen }) => ({ from: at, to: isOpen ? lastKnown(t) : (end_t ?? at), ink, height: 0.75 }));
    return { name, entries, bars };
  };
  const events = shown.filter((each) => (each.slot ?? slot) === slot && each.kind !== "flag_changed");
  const spans = Map.groupBy(events.filter((each) => each.begin_t != null), ({ kind }) => kind);
  const signals = Map.groupBy(flags.filter((each) => each.slot === slot), ({ signal }) => signal);
  const lanes = [
    { ...lane("markers", markers, () => colour("text")), isNamed: true },
    ...[...spans.keys()].sort().map((kind, index) => lane(kindName(kind), spans.get(kind), () => channelColour(index + 1))),
    lane("events", events.filter((each) => each.begin_t == null), () => colour("quiet")),
    ...[...signals].map(([name, changes]) => ({ name, entries: [], bars: flagBars(changes, until) })),
  ].filter(({ bars }) => bars.length);
  return lanes.length ? lanes : [lane("", [])];
}

// The gravest come last, and so show where several share a pixel.
function flagBars(changes, until) {
  const bar = ({ t, flag }, index) =>
    flag && { from: t, to: changes[index + 1]?.t ?? until, ink: () => colour(flag), height: 0.85 * FLAGS[flag].height };
  return changes.map(bar).filter(Boolean).sort((a, b) => a.height - b.height);
}

export function drawLanes(view, lanes, { begin, end }) {
  const { context, width, height, rem, left, x, from, length } = view;
  const row = ROW_HEIGHT * rem;
  lanes.forEach(({ name, bars, entries, isNamed }, index) => {
    context.fillStyle = colour("page");
    context.fillRect(left, Math.round(index * row), width - left, Math.round(0.92 * row));
    Object.assign(context, { fillStyle: colour("quiet"), textAlign: "right" });
    context.fillText(name, left - 0.5 * rem, (index + 0.5) * row, left - 0.5 * rem);
    for (const bar of bars.filter((each) => each.to >= from && each.from <= from + length)) {
      const [start, tall] = [Math.floor(Math.max(x(bar.from), left)), Math.max(Math.round(bar.height * row), 1)];
      context.fillStyle = bar.ink();
      context.fillRect(start, Math.round((index + 0.92) * row) - tall, Math.max(Math.ceil(Math.min(x(bar.to), width)) - start, 2), tall);
    }
    if (isNamed) drawNames(view, entries, (index + 0.55) * row);
  });
  drawTimes(view, height - 0.7 * row);
  if (length >= end - begin) return;
  const inWhole = (t) => left + ((t - begin) / (end - begin)) * (width - left);
  for (const [ink, first, last] of [["line", begin, end], ["quiet", from, from + length]]) {
    context.fillStyle = colour(ink);
    context.fillRect(inWhole(first), height - 3, Math.max(inWhole(last) - inWhole(first), 3), 3);
  }
}

function drawNames({ context, width, left, x }, markers, y) {
  markers.forEach(({ at, name }, index) => {
    const room = Math.min(markers[index + 1] ? x(markers[index + 1].at) : width, width) - x(at) - 8;
    if (x(at) >= left && room > 0 && context.measureText(name).width < room) label(context, name, x(at) + 5, y, "left", colour("text"));
  });
}

function drawTimes({ context, width, rem, x, from, pxPerS }, y) {
  const least = (6 * rem) / pxPerS;
  const step = least > 20 ? 60 * (least > 30 ? roundStep(Math.max(least / 60, 1)) : 0.5) : roundStep(least);
  for (let tick = Math.ceil(from / step); x(tick * step) < width - 1.5 * rem; tick++) {
    label(context, clock(tick * step, digitsOf(step)), x(tick * step), y, "center");
  }
}
