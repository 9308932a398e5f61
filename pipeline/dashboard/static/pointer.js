// Boxes that the user drags on the picture, and points that they click; or both by keyboard.

import { byId, setText } from "./format.js";

const LEAST_SIDE_PX = 8; // on the screen; a thinner drag is a slip
const KEY_STEP_PX = 10; // on the screen; with Shift it is one pixel of the frame
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// The picture stands still while it is busy. Places are in the frame's pixels.
export class Pointer {
  aim = null; // the keyboard's crosshair
  #canvas = byId("video");
  #arm = byId("draw"); // a finger scrolls the page, unless this button has been pressed
  #picture;
  #handlers;
  #drag = null;
  #enabled = false;

  constructor(picture, handlers) {
    const canvas = this.#canvas;
    [this.#picture, this.#handlers] = [picture, handlers];
    const cancel = () => this.isBusy && this.#change(null, null);
    this.#arm.onclick = () => (this.#isArmed = !this.#isArmed);
    canvas.onpointerdown = (event) => {
      if (this.isBusy) return cancel();
      if (!this.#enabled || !picture.isDrawn || event.button !== 0 || event.ctrlKey) return;
      canvas.setPointerCapture(event.pointerId);
      const from = picture.inFrame(event);
      this.#change({ from, to: from, mayBox: event.pointerType === "mouse" || this.#isArmed }, null);
    };
    canvas.onpointermove = (event) => {
      if (!this.#drag || this.aim) return;
      if (event.buttons !== 1) return cancel();
      this.#change({ ...this.#drag, to: picture.inFrame(event) }, null);
    };
    canvas.onpointerup = (event) => this.#drag && !this.aim && this.#finish(picture.inFrame(event));
    canvas.onclick = () => canvas.blur(); // or stepping by keys would show the keyboard's hint
    canvas.onpointercancel = canvas.oncontextmenu = canvas.onblur = () => void cancel();
    canvas.onkeydown = (event) => {
      if (this.#enabled && picture.isDrawn && this.#takeKey(event)) event.preventDefault();
    };
    addEventListener("keydown", ({ key }) => key === "Escape" && cancel());
  }

  set enabled(value) {
    this.#enabled = value;
    this.#canvas.classList.toggle("steerable", value);
    this.#canvas.tabIndex = value ? 0 : -1;
    this.#arm.hidden = !(value && navigator.maxTouchPoints);
    if (!value) [this.#drag, this.aim, this.#isArmed] = [null, null, false];
    const next = this.#drag ? "Move to the far corner and press Enter, or press Enter again for a point." : "Move with the arrow keys, finely with Shift. Enter sets a corner.";
    setText(byId("keys"), !value ? "" : this.aim ? next : "Press Enter to pick by keyboard.");
  }

  get isBusy() {
    return Boolean(this.#drag || this.aim);
  }

  // The one being dragged.
  get box() {
    if (!this.#drag?.mayBox) return null;
    const [[x0, y0], [x1, y1]] = [this.#drag.from, this.#drag.to];
    return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  }

  #change(drag, aim) {
    [this.#drag, this.aim] = [drag, aim];
    this.#handlers.onChange();
  }

  #takeKey({ key, shiftKey }) {
    const picture = this.#picture;
    if (key === "Enter") {
      if (!this.aim) this.#change(null, picture.centre);
      else if (!this.#drag) this.#change({ from: this.aim, to: this.aim, mayBox: true }, this.aim);
      else this.#finish(this.aim);
      return true;
    }
    if (!this.aim || !Object.hasOwn(ARROWS, key)) return false;
    const step = shiftKey ? 1 : Math.max(Math.round(KEY_STEP_PX / picture.zoom), 1);
    const to = picture.nearest(this.aim.map((value, axis) => value + step * ARROWS[key][axis]));
    this.#change(this.#drag && { ...this.#drag, to }, to);
    return true;
  }

  #finish(to) {
    const { from } = Object.assign(this.#drag, { to });
    const [{ box }, { zoom, heldFrame }] = [this, this.#picture];
    this.#change(null, null);
    if (Math.hypot(to[0] - from[0], to[1] - from[1]) * zoom < LEAST_SIDE_PX / 2) this.#handlers.onPoint(to);
    else if (box && Math.min(box[2], box[3]) * zoom >= LEAST_SIDE_PX) {
      this.#isArmed = false;
      this.#handlers.onBox(box, heldFrame);
    }
  }

  get #isArmed() {
    return this.#canvas.classList.contains("armed");
  }

  set #isArmed(value) {
    this.#canvas.classList.toggle("armed", value);
    this.#arm.ariaPressed = String(value);
  }
}
