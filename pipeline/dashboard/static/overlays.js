// What is drawn over the picture. Each line has a dark edge and each name a plate, so that they show on any scene.

import { circle, label, line } from "./canvas.js";
import { isFound } from "./status.js";

const INK = { box: "#fff", chosen: "#ffd83d", picked: "#ff7ad9", edge: "#000b", seen: "#7fe0ff", hidden: "#ff8c50", plane: "#9dff8a" };
const GAZE_INK = "#fff06e";
const AXIS_INKS = ["#ff7849", "#3ecf8e", "#6cb8ff"];
const SHAPE_SWING = 0.1; // of the picture's shorter side: how far the box that moves most is displaced
const NOSE_TIP = 30; // of 68 points

export const isHidden = (visible) => visible < 0.5;

const radians = (degrees) => (degrees * Math.PI) / 180;

// `view` holds the context, the picture's `width` and `height` on it, and the `zoom` from the frame's pixels.
export function drawStates(view, states, chosen) {
  const isSeveral = states.length > 1;
  const inkOf = ({ slot }) => (isSeveral && slot === chosen ? INK.chosen : INK.box);
  for (const state of states) {
    if (state.target.found) drawBox(view, state.target, inkOf(state), inkOf(state) === INK.chosen ? 3 : 1.5);
    if (state.face?.found) drawFace(view, state.face);
  }
  for (const reference of [states[0]?.reference, ...(states[0]?.other_references ?? [])]) {
    if (!reference?.found) continue;
    drawBox(view, reference, INK.seen, 1.5);
    drawName(view, "Reference", reference, INK.seen);
  }
  if (!isSeveral) return;
  let lost = 0;
  for (const state of states) {
    const place = state.target.found ? state.target : { x: 0, y: (++lost * 1.6 * view.rem) / view.zoom };
    drawName(view, `Slot ${state.slot}${isFound(state) ? "" : " · lost"}`, place, inkOf(state));
  }
}

// What the user has picked. It is dashed if it belongs to another frame.
export function drawPick(view, { boxes = [], faces = [], references = [], corners = [], isElsewhere }) {
  const { context, zoom, rem } = view;
  context.setLineDash(isElsewhere ? [5, 5] : []);
  for (const [x, y, w, h] of boxes) drawBox(view, { x, y, w, h }, INK.picked, 2);
  for (const [x, y, w, h] of references) {
    drawBox(view, { x, y, w, h }, INK.seen, 2);
    drawName(view, "Reference", { x, y }, INK.seen);
  }
  for (const [x, y] of faces) {
    circle(context, x * zoom, y * zoom, 0.6 * rem);
    strokeEdged(context, INK.picked, 2);
  }
  context.beginPath();
  for (const [x, y] of corners) context.lineTo(x * zoom, y * zoom);
  if (corners.length === 4) context.closePath();
  strokeEdged(context, INK.plane, 1.5);
  corners.forEach(([x, y], index) => drawName(view, String(index + 1), { x, y }, INK.plane));
  context.setLineDash([]);
}

// The box that is being dragged, and the keyboard's crosshair.
export function drawPointer(view, { box, aim }) {
  if (box) drawPick(view, { boxes: [box] });
  if (!aim) return;
  const { context, zoom, width, height } = view;
  context.beginPath();
  context.rect(aim[0] * zoom, 0, 0, height);
  context.rect(0, aim[1] * zoom, width, 0);
  strokeEdged(context, INK.picked, 1);
}

// Each box's piece of the picture swings as the mode moves it. `moves` has each slot's complex x and y.
export function drawShape(view, { states, bitmap, width }, { moves, phase, name }) {
  const { context, zoom } = view;
  const boxes = states.filter(({ slot, target }) => moves.has(slot) && target.found);
  const swing = SHAPE_SWING * Math.min(view.width, view.height);
  const shift = (slot, angle) => moves.get(slot).map(([re, im]) => swing * (re * Math.cos(angle) - im * Math.sin(angle)));
  context.fillStyle = "#0008";
  context.fillRect(0, 0, view.width, view.height);
  for (const { slot, target: { x, y, w, h } } of boxes) {
    const [dx, dy] = shift(slot, phase);
    const place = [x * zoom + dx, y * zoom + dy, w * zoom, h * zoom];
    Object.assign(context, { strokeStyle: "#fff8", lineWidth: 1 }).strokeRect(x * zoom, y * zoom, w * zoom, h * zoom);
    if (bitmap) context.drawImage(bitmap, ...[x, y, w, h].map((each) => (each * bitmap.width) / width), ...place);
    context.beginPath();
    context.rect(...place);
    strokeEdged(context, INK.hidden, 2);
  }
  context.beginPath();
  for (const { slot, target: { x, y, w, h } } of boxes) {
    const [dx, dy] = shift(slot, phase);
    context.lineTo((x + w / 2) * zoom + dx, (y + h / 2) * zoom + dy);
  }
  strokeEdged(context, INK.hidden, 1.5);
  drawName(view, name, { x: 0, y: Infinity }, INK.hidden);
}

function strokeEdged(context, ink, width) {
  for (const [strokeStyle, lineWidth] of [[INK.edge, width + 2], [ink, width]]) {
    Object.assign(context, { strokeStyle, lineWidth }).stroke();
  }
}

// A target that has turned has a hand from its centre, which began upright.
function drawBox({ context, zoom }, { x, y, w, h, angle }, ink, width) {
  context.beginPath();
  context.rect(x * zoom, y * zoom, w * zoom, h * zoom);
  if (angle != null) {
    const reach = Math.min(w, h) / 2;
    const at = (share) => [
      (x + w / 2 + share * reach * Math.sin(radians(angle))) * zoom,
      (y + h / 2 - share * reach * Math.cos(radians(angle))) * zoom,
    ];
    context.moveTo(...at(0.75));
    context.lineTo(...at(1));
  }
  strokeEdged(context, ink, width);
}

// Above the box, or as near to that as the picture allows.
function drawName({ context, zoom, rem, width, height }, text, { x, y }, ink) {
  context.font = `600 ${0.95 * rem}px system-ui, sans-serif`;
  const [w, h] = [context.measureText(text).width + 0.8 * rem, 1.4 * rem];
  const left = Math.max(Math.min(x * zoom - 2, width - w), 0);
  const top = Math.max(Math.min(y * zoom - h, height - h), 0);
  context.fillStyle = ink === INK.box ? "#000" : ink;
  context.fillRect(left, top, w, h);
  label(context, text, left + w / 2, top + h / 2, "center", ink === INK.box ? INK.box : "#000");
}

function drawFace({ context, zoom }, face) {
  // A pixel's index is its centre, which on a canvas is half a pixel further.
  const onCanvas = ([x, y]) => [(x + 0.5) * zoom, (y + 0.5) * zoom];
  const points = face.points.map(onCanvas);
  const [seen, hidden] = [new Path2D(), new Path2D()];
  points.forEach(([x, y], index) => {
    const [path, radius] = isHidden(face.visible?.[index] ?? 1) ? [hidden, 2.4] : [seen, 1.6];
    path.moveTo(x + radius, y);
    path.arc(x, y, radius, 0, 2 * Math.PI);
  });
  Object.assign(context, { fillStyle: INK.seen, strokeStyle: INK.hidden, lineWidth: 1.2, lineCap: "round" });
  context.fill(seen);
  context.stroke(hidden);
  const xs = points.map(([x]) => x);
  const length = 0.4 * (Math.max(...xs) - Math.min(...xs));
  const ray = ([x, y], [dx, dy], strokeStyle) => {
    Object.assign(context, { strokeStyle, lineWidth: 2.5 });
    line(context, x, y, x + length * dx, y + length * dy);
  };
  for (const iris of (face.iris ?? []).filter(Boolean).map(onCanvas)) {
    ray(iris, face.gaze_yaw == null ? [0, 0] : axes(face.gaze_yaw, face.gaze_pitch ?? 0, 0)[2], GAZE_INK);
  }
  if ([face.yaw, face.pitch, face.roll].some((angle) => angle == null)) return;
  const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  const origin = points.length === 68 ? points[NOSE_TIP] : [mean(0), mean(1)];
  axes(face.yaw, face.pitch, face.roll).forEach((axis, index) => ray(origin, axis, AXIS_INKS[index]));
}

// The sideways, upward and forward axes in the picture. Positive yaw faces right, positive pitch looks up, and
// positive roll turns clockwise.
function axes(...degrees) {
  const [yaw, pitch, roll] = degrees.map(radians);
  const { sin, cos } = Math;
  return [
    [cos(yaw), 0],
    [-sin(pitch) * sin(yaw), -cos(pitch)],
    [cos(pitch) * sin(yaw), -sin(pitch)],
  ].map(([x, y]) => [x * cos(roll) - y * sin(roll), x * sin(roll) + y * cos(roll)]);
}
