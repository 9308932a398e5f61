// The page's text, apart from the signals' cards.

import { byId, fill, kindName, number, quantity, setText } from "./format.js";
import { MEASURE_UNITS } from "./legend.js";
import { isFound } from "./status.js";
import { isHidden } from "./overlays.js";

const TERMS = ["div", "dt", "dd"];

export function showStatus({ label, tone, notices, warnings }) {
  setText(byId("connection"), label);
  if (byId("connection").dataset.tone !== tone) byId("connection").dataset.tone = tone;
  fill(byId("notice"), notices, ["p", "strong", "span"]);
  fill(byId("warnings"), warnings.map((text) => ["Warning", text]), ["p", "strong", "span"]);
}

// The interval events that are under way, in every slot.
export function showActive({ update: { states } }, { stale }) {
  const names = ({ slot, active }) => (active ?? []).map((kind) => [(states.length > 1 ? `slot ${slot}: ` : "") + kindName(kind)]);
  fill(byId("active"), stale ? [] : states.flatMap(names), ["li", "span"]);
}

// Rates are of the present, so they go when it stops; and a replay's would be those of the recorded run.
export function showNumbers({ update: { status, review }, state }, { moving }) {
  const isTimed = moving && !status.replay;
  if (review) return fill(byId("numbers"), [["file", review.name], ["frame", number(review.frame, 0)]], TERMS);
  const rows = [
    ["camera", status.camera ?? state?.camera ?? "–"],
    ["frame", number(state?.frame, 0)],
    isTimed && ["frames/s", number(status.fps, 1)],
    isTimed && status.source?.live && ["latency", number(status.latency_ms?.total, 1, " ms")],
    ["dropped", number(state?.timing.dropped, 0)],
  ];
  fill(byId("numbers"), rows.filter(Boolean), TERMS);
}

export function showSlots({ update: { states }, slot: chosen }, onChoose) {
  const tabs = byId("slots");
  tabs.hidden = states.length < 2;
  const who = (state) => (!isFound(state) ? " · lost" : state.face?.person ? ` · person ${state.face.person}` : "");
  fill(tabs, states.map((state) => [`Slot ${state.slot}`, who(state)]), ["button", "span", "span"]);
  [...tabs.children].forEach((tab, slot) => {
    tab.ariaPressed = String(slot === chosen);
    tab.onclick = () => onChoose(slot);
  });
}

// A field that the state lacks, as in an old recording, has no row. One that is nil has a dash.
export function showFace(model) {
  const { state } = model;
  const face = state?.face ?? {};
  byId("face").hidden = !state?.face;
  const measures = Object.entries({ ...MEASURE_UNITS, confidence: "ratio" })
    .filter(([name]) => name in face)
    .map(([name, unit]) => [name.replace("_", " "), quantity(face[name], unit)]);
  if ("visible" in face) measures.push(["hidden points", number(face.visible?.filter(isHidden).length, 0)]);
  if ("person" in face) measures.push(["person", number(face.person, 0)]);
  setText(byId("unsynthesised"), whyUnsynthesised(model));
  fill(byId("measures"), measures, TERMS);
  const others = [
    ...Object.entries(face.expression ?? {}).map(([name, value]) => [name, quantity(value, "ratio")]),
    ...(face.position_mm ?? []).map((value, axis) => [`position ${"xyz"[axis]}`, number(value, 0, " mm")]),
    ...(state && "angle" in state.target ? [["box angle", quantity(state.target.angle, "deg")]] : []),
    ...Object.entries(state?.extra ?? {}).map(([name, value]) => [`extra.${name}`, quantity(value)]),
  ];
  byId("more").hidden = !others.length && !("expression" in face);
  fill(byId("others"), others, TERMS);
}

function whyUnsynthesised({ picture, slot, update: { review } }) {
  if (picture?.faces[slot]) return "";
  if (!picture) return "None without a picture";
  if (!picture.states[slot]?.face?.found) return "No face";
  return review && !review.lacks_model ? "Loading the model" : "None: recorded with an older model";
}
