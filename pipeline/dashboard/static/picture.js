// The picture, with the states of that very frame drawn on it.

import { begin, label } from "./canvas.js";
import { byId } from "./format.js";
import { drawPick, drawPointer, drawShape, drawStates } from "./overlays.js";

const SHAPE_CYCLE_MS = 1600;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

export class Picture {
  #canvas = byId("video");
  #synthesis = byId("synthesis");
  #place = null; // of the frame on the canvas, where a tall one is centred
  #held = null; // the picture that stays while the user draws on it
  #animation;

  get isDrawn() {
    return this.#place !== null;
  }

  get zoom() {
    return this.#place.zoom;
  }

  get centre() {
    return [this.#place.width, this.#place.height].map((size) => Math.round(size / 2));
  }

  get heldFrame() {
    return this.#held?.frame;
  }

  draw(model, overlays) {
    const { picture, update, slot } = model;
    const { pick, pointer, shape } = overlays;
    const canvas = this.#canvas;
    this.#held = pointer.isBusy && !update.review ? (this.#held ?? copyOf(picture)) : null;
    // With no pixels, the overlays stand alone.
    const frame = this.#held ?? picture ?? { ...update.status.source, states: update.states, frame: update.states[0]?.frame };
    if (frame.width) canvas.style.aspectRatio = `${frame.width} / ${frame.height}`;
    const { context, width, height, rem } = begin(canvas);
    if (!frame.bitmap) label(context, "No picture", width / 2, rem, "center", "#9ba6b6");
    this.#drawSynthesis(picture?.faces[slot]);
    this.#place = null;
    cancelAnimationFrame(this.#animation);
    if (!frame.width) return;
    const zoom = Math.min(width / frame.width, height / frame.height);
    const [left, top] = [(width - zoom * frame.width) / 2, (height - zoom * frame.height) / 2];
    this.#place = { zoom, left, top, width: frame.width, height: frame.height };
    context.translate(left, top);
    const view = { context, zoom, rem, width: zoom * frame.width, height: zoom * frame.height };
    if (frame.bitmap) context.drawImage(frame.bitmap, 0, 0, view.width, view.height);
    if (shape && frame.states.length) {
      const phase = stillness.matches ? 0 : (2 * Math.PI * performance.now()) / SHAPE_CYCLE_MS;
      drawShape(view, frame, { ...shape, phase });
      if (!stillness.matches) this.#animation = requestAnimationFrame(() => this.draw(model, overlays));
    } else drawStates(view, frame.states, slot);
    drawPick(view, pick);
    drawPointer(view, pointer);
    canvas.dataset.frame = frame.frame ?? "";
  }

  // The nearest point of the frame, in its pixels.
  inFrame({ clientX, clientY }) {
    const { zoom, left, top } = this.#place;
    const canvas = this.#canvas.getBoundingClientRect();
    return this.nearest([(clientX - canvas.left - left) / zoom, (clientY - canvas.top - top) / zoom]);
  }

  nearest([x, y]) {
    return [Math.min(Math.max(x, 0), this.#place.width), Math.min(Math.max(y, 0), this.#place.height)];
  }

  #drawSynthesis(bitmap) {
    const context = this.#synthesis.getContext("2d");
    context.reset();
    if (bitmap) context.drawImage(bitmap, 0, 0);
  }
}

// The model closes each bitmap when the next one comes.
function copyOf(picture) {
  if (!picture?.bitmap) return null;
  const bitmap = Object.assign(document.createElement("canvas"), { width: picture.bitmap.width, height: picture.bitmap.height });
  bitmap.getContext("2d").drawImage(picture.bitmap, 0, 0);
  return { ...picture, bitmap };
}
