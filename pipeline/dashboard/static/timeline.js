// The part of the file that is in view: zooming it, and pointing at it.

import { begin, colour, line } from "./canvas.js";
import { byId, clock, describeEvent } from "./format.js";
import { drawLanes, lanesOf, NAMES_WIDTH, ROW_HEIGHT } from "./lanes.js";

const SNAP_PX = 6;
const SHORTEST_S = 0.001;
const WHEEL_PX = 200; // that double the zoom

export class Timeline {
  #canvas = byId("timeline");
  #backdrop = document.createElement("canvas"); // all but the cursor, which alone changes from frame to frame
  #drawnFrom = [];
  #review;
  #part = null; // {from, length}, unless the whole file is in view
  #scale;
  #lanes = [];
  #onChange;

  constructor({ onSeek, onChange }) {
    const canvas = this.#canvas;
    let hasDragged = false;
    this.#onChange = onChange;
    canvas.onpointerdown = (event) => {
      hasDragged = false;
      if (event.button === 0 && event.pointerType === "mouse") canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      const { t, entry } = this.#under(event);
      if (canvas.hasPointerCapture(event.pointerId) && event.buttons === 1 && event.movementX) {
        hasDragged = true;
        onSeek(t);
      }
      canvas.title = entry ? `${clock(entry.at)}: ${describeEvent(entry)}` : clock(Math.max(t, 0));
    };
    canvas.onclick = (event) => {
      const { t, entry } = this.#under(event);
      if (entry && !hasDragged) onSeek(entry.at, true);
      else onSeek(t);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
      if (Math.abs(sideways) < Math.abs(event.deltaY)) return this.zoom(2 ** (-event.deltaY / WHEEL_PX), this.#under(event).t);
      this.#showPart(this.#scale.from + sideways / this.#scale.pxPerS, this.#scale.length);
      onChange();
    };
  }

  // The time `t` keeps its place. A `factor` of 0 shows the whole file.
  zoom(factor, t) {
    const { from, length } = this.#scale;
    const share = Math.min(Math.max((t - from) / length, 0), 1);
    const next = Math.max(length / factor, SHORTEST_S);
    this.#showPart(t - share * next, next);
    this.#onChange();
  }

  #showPart(from, length) {
    const { begin, end } = this.#review;
    this.#part = length < end - begin ? { from: Math.min(Math.max(from, begin), end - length), length } : null;
  }

  // The time, and the nearest entry of the lane, if one is close.
  #under({ clientX, clientY }) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    const { from, length, pxPerS, x, rem } = this.#scale;
    const t = from + Math.min(Math.max((clientX - left - x(from)) / pxPerS, 0), length);
    const away = (each) => pxPerS * Math.max(each.at - t, t - (each.end_t ?? each.at), 0);
    const entries = this.#lanes[Math.floor((clientY - top) / (ROW_HEIGHT * rem))]?.entries ?? [];
    return { t, entry: entries.filter((each) => away(each) <= SNAP_PX).sort((a, b) => away(a) - away(b))[0] };
  }

  draw({ update: { review }, timeline, log, slot }) {
    const canvas = this.#canvas;
    const hasMoved = review.t !== this.#review?.t;
    this.#review = review;
    const share = this.#part && (review.t - this.#part.from) / this.#part.length;
    if (hasMoved && (share < 0 || share > 1)) this.#showPart(review.t - this.#part.length / 4, this.#part.length);
    const { from, length } = this.#part ?? { from: review.begin, length: review.end - review.begin || 1 };
    byId("unzoom").disabled = byId("whole").disabled = !this.#part;

    const sources = [log.shown, slot, timeline];
    if (sources.some((each, index) => each !== this.#drawnFrom[index])) this.#lanes = lanesOf(log, slot, timeline);
    canvas.style.height = `${(this.#lanes.length + 1.5) * ROW_HEIGHT}rem`;
    Object.assign(canvas, { ariaValueMin: review.begin, ariaValueMax: review.end, ariaValueNow: review.t, ariaValueText: clock(review.t) });
    const view = begin(canvas);
    const { context, width, height, rem } = view;
    const left = NAMES_WIDTH * rem;
    const pxPerS = (width - left - 2) / length;
    const x = (t) => left + (t - from) * pxPerS;
    this.#scale = { from, length, pxPerS, x, rem };
    const drawnFrom = [...sources, from, length, review.end, canvas.width, canvas.height, colour("text")];
    if (drawnFrom.some((each, index) => each !== this.#drawnFrom[index])) {
      drawLanes({ ...view, ...this.#scale, left }, this.#lanes, review);
      Object.assign(this.#backdrop, { width: canvas.width, height: canvas.height }).getContext("2d").drawImage(canvas, 0, 0);
      this.#drawnFrom = drawnFrom;
    } else context.drawImage(this.#backdrop, 0, 0, canvas.width / devicePixelRatio, canvas.height / devicePixelRatio);
    Object.assign(context, { strokeStyle: colour("channel0"), lineWidth: 2 });
    if (x(review.t) >= left) line(context, x(review.t), 0, x(review.t), height);
  }
}
