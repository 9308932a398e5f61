// The whole file: its markers, its events, and the flags of each signal of the chosen slot.

import { begin, colour, label, line, roundStep } from "./canvas.js";
import { byId, clock } from "./format.js";
import { FLAGS } from "./legend.js";

const NAMES_WIDTH = 6.5; // in rem, as the next is
const ROW_HEIGHT = 0.9;
const SNAP_PX = 6;

export class Timeline {
  #canvas = byId("timeline");
  #backdrop = document.createElement("canvas"); // all but the cursor, which alone changes from frame to frame
  #drawnFrom = [];
  #scale;
  #markers = [];

  constructor(onSeek) {
    const canvas = this.#canvas;
    const timeAt = ({ clientX }) => this.#scale.t(clientX - canvas.getBoundingClientRect().left);
    canvas.onpointerdown = (event) => {
      if (event.button === 0 && event.pointerType === "mouse") canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId) && event.buttons === 1 && event.movementX) onSeek(timeAt(event));
      canvas.title = this.#markerAt(timeAt(event))?.name ?? clock(Math.max(timeAt(event), 0));
    };
    canvas.onclick = (event) => {
      const marker = this.#markerAt(timeAt(event));
      onSeek(marker?.frame_t ?? timeAt(event), Boolean(marker));
    };
  }

  #markerAt(t) {
    const away = ({ frame_t }) => Math.abs(this.#scale.x(frame_t) - this.#scale.x(t));
    return this.#markers.filter((marker) => away(marker) <= SNAP_PX).sort((a, b) => away(a) - away(b))[0];
  }

  draw({ update: { review }, timeline, markers, slot }) {
    const canvas = this.#canvas;
    const lanes = (timeline.lanes ?? []).filter((lane) => lane.slot === slot);
    canvas.style.height = `${(lanes.length + 3.3) * ROW_HEIGHT}rem`;
    Object.assign(canvas, { ariaValueMin: review.begin, ariaValueMax: review.end, ariaValueNow: review.t, ariaValueText: clock(review.t) });
    const view = begin(canvas);
    const { context, width, height, rem } = view;
    const left = NAMES_WIDTH * rem;
    const pxPerS = (width - left - 2) / (review.end - review.begin || 1);
    const x = (t) => left + (t - review.begin) * pxPerS;
    this.#scale = { x, t: (at) => review.begin + (at - left) / pxPerS };
    this.#markers = markers;
    const from = [timeline, slot, review.end, canvas.width, canvas.height, colour("text")];
    if (from.some((each, index) => each !== this.#drawnFrom[index])) {
      drawBackdrop({ ...view, left, x, pxPerS }, review, timeline, lanes);
      Object.assign(this.#backdrop, { width: canvas.width, height: canvas.height }).getContext("2d").drawImage(canvas, 0, 0);
      this.#drawnFrom = from;
    } else context.drawImage(this.#backdrop, 0, 0, canvas.width / devicePixelRatio, canvas.height / devicePixelRatio);
    Object.assign(context, { strokeStyle: colour("channel0"), lineWidth: 2 });
    line(context, x(review.t), 0, x(review.t), height);
  }
}

function drawBackdrop({ context, width, height, rem, left, x, pxPerS }, review, timeline, lanes) {
  const row = ROW_HEIGHT * rem;
  const names = ["markers", "events", ...lanes.map((lane) => lane.signal)];
  Object.assign(context, { fillStyle: colour("quiet"), textAlign: "right" });
  names.forEach((name, index) => context.fillText(name, left - 0.5 * rem, (index + 0.5) * row, left - 0.5 * rem));
  context.fillStyle = colour("page");
  context.fillRect(left, 0, width - left, names.length * row);
  const binX = (bin) => x(timeline.begin + bin * timeline.bin_s);
  context.fillStyle = colour("quiet");
  timeline.events?.forEach((has, bin) => has && context.fillRect(binX(bin), 1.15 * row, 1.5, 0.7 * row));
  lanes.forEach(({ ranks }, index) => {
    const filled = [...ranks.keys()].filter((bin) => ranks[bin]);
    const steps = filled.slice(1).map((bin, i) => bin - filled[i]).sort((a, b) => a - b);
    const longest = 2 * (steps[steps.length >> 1] ?? 1); // a longer stretch with no frame stays empty
    // The gravest go on top, where several bins share a pixel.
    for (const i of [...filled.keys()].sort((a, b) => ranks[filled[a]] - ranks[filled[b]])) {
      const [bin, flag] = [filled[i], timeline.flags[ranks[filled[i]] - 1]];
      const bins = Math.min(steps.length ? (filled[i + 1] ?? bin + 1) - bin : 1, longest);
      const tall = Math.max(Math.round(FLAGS[flag].height * 0.85 * row), 1);
      context.fillStyle = colour(flag);
      context.fillRect(Math.floor(binX(bin)), Math.round((index + 3) * row) - tall, Math.ceil(bins * timeline.bin_s * pxPerS) + 1, tall);
    }
  });
  const markers = timeline.markers ?? [];
  markers.forEach(({ frame_t, name }, index) => {
    context.fillStyle = colour("text");
    context.fillRect(x(frame_t) - 1, 0, 2, row);
    const room = (markers[index + 1] ? x(markers[index + 1].frame_t) : width) - x(frame_t) - 8;
    if (context.measureText(name).width < room) label(context, name, x(frame_t) + 4, row / 2, "left", colour("text"));
  });
  const least = (6 * rem) / pxPerS;
  const step = least > 20 ? 60 * (least > 30 ? roundStep(Math.max(least / 60, 1)) : 0.5) : roundStep(least);
  for (let tick = Math.ceil(review.begin / step); x(tick * step) < width - 1.5 * rem; tick++) {
    const digits = Math.max(Math.ceil(-Math.log10(step) - 1e-9), 0);
    label(context, clock(tick * step, digits), x(tick * step), height - 0.5 * row, "center");
  }
}
