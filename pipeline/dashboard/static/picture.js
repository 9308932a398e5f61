// The camera's picture, with the states of that very frame drawn on it, and the box that the user drags.

import { byId, colour } from "./format.js";

const AXIS_COLOURS = ["#ff7849", "#3ecf8e", "#6cb8ff"];
const LEAST_DRAG_PX = 8;

export class Picture {
  #canvas = byId("video");
  #synthesis = byId("synthesis");
  #bitmap = null;
  #frame = null;
  #drag = null;

  constructor(onBox) {
    const canvas = this.#canvas;
    canvas.onpointerdown = (event) => {
      if (!canvas.classList.contains("steerable") || !this.#frame) return;
      canvas.setPointerCapture(event.pointerId);
      this.#drag = [this.#inFrame(event), this.#inFrame(event)];
    };
    canvas.onpointermove = (event) => {
      if (this.#drag) this.#drag[1] = this.#inFrame(event);
    };
    canvas.onpointercancel = () => (this.#drag = null);
    canvas.onpointerup = (event) => {
      if (!this.#drag) return;
      const box = boxBetween(this.#drag[0], this.#inFrame(event));
      this.#drag = null;
      if (Math.max(box[2], box[3]) >= LEAST_DRAG_PX) onBox(box);
    };
  }

  set steerable(value) {
    this.#canvas.classList.toggle("steerable", value);
  }

  get hasPixels() {
    return this.#bitmap !== null;
  }

  clear() {
    this.#bitmap?.close();
    this.#bitmap = this.#frame = null;
  }

  // `blobs` are the frame's JPEG, then one for each slot that has a face.
  async show(picture, blobs, slot) {
    const face = picture.faces[slot] && blobs[picture.faces.slice(0, slot + 1).filter(Boolean).length];
    const [bitmap, synthesised] = await Promise.all([blobs[0], face].map((blob) => blob && createImageBitmap(blob)));
    this.clear();
    this.#bitmap = bitmap;
    this.draw(picture);
    const context = this.#synthesis.getContext("2d");
    context.clearRect(0, 0, this.#synthesis.width, this.#synthesis.height);
    if (synthesised) {
      context.drawImage(synthesised, 0, 0);
      synthesised.close();
    }
  }

  // Without a key there are no pixels, and the overlays stand alone.
  draw(frame) {
    this.#frame = frame;
    const canvas = this.#canvas;
    const width = Math.round(Math.min(canvas.clientWidth * devicePixelRatio, 1600));
    const height = Math.round((width * frame.height) / frame.width);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    const zoom = width / frame.width;
    const unit = frame.width / canvas.clientWidth; // one CSS pixel, in the frame's pixels
    context.setTransform(zoom, 0, 0, zoom, 0, 0);
    context.clearRect(0, 0, frame.width, frame.height);
    if (this.#bitmap) context.drawImage(this.#bitmap, 0, 0, frame.width, frame.height);
    for (const state of frame.states) {
      if (state.target.found) drawTarget(context, state, unit, frame.states.length > 1);
      if (state.face?.found) drawFace(context, state.face, unit);
    }
    if (this.#drag) {
      context.strokeStyle = colour("marginal");
      context.lineWidth = 2 * unit;
      context.strokeRect(...boxBetween(...this.#drag));
    }
    canvas.dataset.frame = frame.frame;
  }

  #inFrame(event) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    const frame = this.#frame ?? this.#canvas;
    const zoom = Math.min(width / frame.width, height / frame.height); // a tall picture is centred
    return [
      (event.clientX - left - width / 2) / zoom + frame.width / 2,
      (event.clientY - top - height / 2) / zoom + frame.height / 2,
    ];
  }
}

function boxBetween([x0, y0], [x1, y1]) {
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

function drawTarget(context, { target, slot }, unit, numbered) {
  for (const [style, width] of [["#0008", 3.5], ["#fff", 1.5]]) {
    context.strokeStyle = context.fillStyle = style;
    context.lineWidth = width * unit;
    context.strokeRect(target.x, target.y, target.w, target.h);
  }
  context.font = `600 ${13 * unit}px system-ui`;
  if (numbered) context.fillText(slot, target.x + 4 * unit, target.y + 15 * unit);
}

function drawFace(context, face, unit) {
  // A pixel's index is its centre, which on a canvas is half a pixel further.
  const points = face.points.map(([x, y]) => [x + 0.5, y + 0.5]);
  context.fillStyle = "#7fe0ff";
  context.beginPath();
  for (const [x, y] of points) {
    context.moveTo(x, y);
    context.arc(x, y, 1.6 * unit, 0, 2 * Math.PI);
  }
  context.fill();
  if (face.yaw == null) return;
  const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  const [x, y] = points.length === 68 ? points[30] : [mean(0), mean(1)];
  const xs = points.map((point) => point[0]);
  const length = 0.4 * (Math.max(...xs) - Math.min(...xs));
  context.lineWidth = 2.5 * unit;
  context.lineCap = "round";
  headAxes(face).forEach(([dx, dy], axis) => {
    context.strokeStyle = AXIS_COLOURS[axis];
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(x + length * dx, y + length * dy);
    context.stroke();
  });
}

// The head's sideways, upward and forward axes in the picture. Positive yaw faces right, positive pitch looks
// up, and positive roll turns clockwise.
function headAxes(face) {
  const [yaw, pitch, roll] = [face.yaw, face.pitch, face.roll].map((degrees) => (degrees * Math.PI) / 180);
  const { sin, cos } = Math;
  return [
    [cos(yaw), 0],
    [-sin(pitch) * sin(yaw), -cos(pitch)],
    [cos(pitch) * sin(yaw), -sin(pitch)],
  ].map(([x, y]) => [x * cos(roll) - y * sin(roll), x * sin(roll) + y * cos(roll)]);
}
