// Boxes that the user drags on the picture, and points that they click.

import { byId } from "./format.js";

const LEAST_SIDE_PX = 8; // on the screen; a thinner drag is a slip

export class Pointer {
  #canvas = byId("video");
  #arm = byId("draw"); // a finger scrolls the page, unless this button has been pressed
  #picture;
  #drag = null;
  #enabled = false;

  constructor(picture, { onChange, onBox, onPoint }) {
    const canvas = this.#canvas;
    this.#picture = picture;
    const cancel = () => {
      if (!this.#drag) return;
      this.#drag = null;
      onChange();
    };
    this.#arm.onclick = () => (this.#isArmed = !this.#isArmed);
    canvas.onpointerdown = (event) => {
      if (this.#drag) return cancel();
      if (!this.#enabled || !picture.isDrawn || event.button !== 0 || event.ctrlKey) return;
      canvas.setPointerCapture(event.pointerId);
      this.#drag = { from: event, to: event, mayBox: event.pointerType === "mouse" || this.#isArmed };
    };
    canvas.onpointermove = (event) => {
      if (!this.#drag) return;
      if (event.buttons !== 1) return cancel();
      this.#drag.to = event;
      onChange();
    };
    canvas.onpointercancel = canvas.oncontextmenu = cancel;
    addEventListener("keydown", ({ key }) => key === "Escape" && cancel());
    canvas.onpointerup = (event) => {
      if (!this.#drag) return;
      this.#drag.to = event;
      const { box } = this;
      const { from } = this.#drag;
      const isClick = Math.hypot(event.clientX - from.clientX, event.clientY - from.clientY) < LEAST_SIDE_PX / 2;
      cancel();
      if (isClick) onPoint(picture.inFrame(event));
      else if (box && Math.min(box[2], box[3]) * picture.zoom >= LEAST_SIDE_PX) {
        this.#isArmed = false;
        onBox(box);
      }
    };
  }

  set enabled(value) {
    this.#enabled = value;
    this.#canvas.classList.toggle("steerable", value);
    this.#arm.hidden = !(value && navigator.maxTouchPoints);
    if (!value) [this.#drag, this.#isArmed] = [null, false];
  }

  // The one being dragged, in the frame's pixels.
  get box() {
    if (!this.#drag?.mayBox) return null;
    const [[x0, y0], [x1, y1]] = [this.#drag.from, this.#drag.to].map((event) => this.#picture.inFrame(event));
    return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  }

  get #isArmed() {
    return this.#canvas.classList.contains("armed");
  }

  set #isArmed(value) {
    this.#canvas.classList.toggle("armed", value);
    this.#arm.ariaPressed = String(value);
  }
}
