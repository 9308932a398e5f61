// The picture, with the states of that very frame drawn on it.

import { begin } from "./canvas.js";
import { byId } from "./format.js";
import { drawChoice, drawStates } from "./overlays.js";

export class Picture {
  #canvas = byId("video");
  #synthesis = byId("synthesis");
  #place = null; // of the frame on the canvas, where a tall one is centred

  get isDrawn() {
    return this.#place !== null;
  }

  get zoom() {
    return this.#place.zoom;
  }

  // `choice` holds the `boxes` and `points` that the user has picked.
  draw({ picture, update, slot }, choice) {
    const canvas = this.#canvas;
    // With no pixels, the overlays stand alone.
    const frame = picture ?? { ...update.status.source, states: update.states, frame: update.states[0]?.frame };
    if (frame.width) canvas.style.aspectRatio = `${frame.width} / ${frame.height}`;
    const { context, width, height, rem } = begin(canvas);
    this.#drawSynthesis(picture?.faces[slot]);
    this.#place = null;
    if (!frame.width) return;
    const zoom = Math.min(width / frame.width, height / frame.height);
    const [left, top] = [(width - zoom * frame.width) / 2, (height - zoom * frame.height) / 2];
    this.#place = { zoom, left, top, width: frame.width, height: frame.height };
    context.translate(left, top);
    const view = { context, zoom, rem, width: zoom * frame.width, height: zoom * frame.height };
    if (frame.bitmap) context.drawImage(frame.bitmap, 0, 0, view.width, view.height);
    drawStates(view, frame.states, slot);
    drawChoice(view, choice);
    canvas.dataset.frame = frame.frame ?? "";
  }

  // The nearest point of the frame, in its pixels.
  inFrame({ clientX, clientY }) {
    const { zoom, left, top, width, height } = this.#place;
    const canvas = this.#canvas.getBoundingClientRect();
    const within = (value, size) => Math.min(Math.max(value / zoom, 0), size);
    return [within(clientX - canvas.left - left, width), within(clientY - canvas.top - top, height)];
  }

  #drawSynthesis(bitmap) {
    const context = this.#synthesis.getContext("2d");
    context.reset();
    if (bitmap) context.drawImage(bitmap, 0, 0);
  }
}
