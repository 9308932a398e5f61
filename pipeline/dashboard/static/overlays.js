// What is drawn over the picture. Each line has a dark edge and each name a plate, so that they show on any scene.

import { circle, label, line } from "./canvas.js";
import { isFound } from "./status.js";

const INK = { box: "#fff", chosen: "#ffd83d", picked: "#ff7ad9", edge: "#000b", seen: "#7fe0ff", hidden: "#ff8c50" };
const GAZE_INK = "#fff06e";
const AXIS_INKS = ["#ff7849", "#3ecf8e", "#6cb8ff"];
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

export function drawChoice(view, { boxes, points }) {
  for (const [x, y, w, h] of boxes) drawBox(view, { x, y, w, h }, INK.picked, 2);
  for (const [x, y] of points) {
    circle(view.context, x * view.zoom, y * view.zoom, 0.6 * view.rem);
    strokeEdged(view.context, INK.picked, 2);
  }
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
    const isKnown = face.gaze_yaw != null && face.gaze_pitch != null;
    ray(iris, isKnown ? axes(face.gaze_yaw, face.gaze_pitch, 0)[2] : [0, 0], GAZE_INK);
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
