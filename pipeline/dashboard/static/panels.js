// The page's text: the header, the notice over the picture, the face's measures and the events.

import { byId, describeEvent, element, number, setText } from "./format.js";
import { MEASURE_UNITS } from "./legend.js";

const CONNECTIONS = { waiting: "Waiting", live: "Live", ended: "Ended", gone: "Pipeline gone" };
const MEASURES = { ...MEASURE_UNITS, confidence: "" };
const MAX_EVENTS = 50;

export function showConnection(connection, sourceLost = false) {
  const state = sourceLost ? "lost" : connection;
  if (document.body.dataset.connection !== state) document.body.dataset.connection = state;
  setText(byId("connection"), sourceLost ? "Source lost" : CONNECTIONS[connection]);
}

export function showNumbers(status) {
  setText(byId("camera"), status.camera ?? "–");
  setText(byId("fps"), number(status.fps, 1));
  setText(byId("latency"), number(status.latency_ms?.total, 1, " ms"));
  setText(byId("dropped"), number(status.dropped, 0));
}

export function showNotice([title, detail] = []) {
  const notice = byId("notice");
  notice.hidden = !title;
  setText(notice.firstChild, title ?? "");
  setText(notice.lastChild, detail ?? "");
}

export function noticeFor({ connection, status, states, endpoint, has_key }, hasPixels) {
  if (connection === "waiting") return ["Waiting for a pipeline", `Nothing has been published at ${endpoint} yet.`];
  if (connection === "gone") return ["Pipeline gone", `Listening at ${endpoint} for it to return.`];
  if (connection === "ended") return status.error ? ["The run failed", status.error] : ["The run has ended", ""];
  if (status.source?.state === "lost") return ["Source lost", "The pipeline is trying to reconnect."];
  if (!states.length) return ["Waiting for the first frame", ""];
  if (states.every((state) => state.face && !state.face.found)) return ["No face", "Searching the picture for one."];
  if (states.every((state) => !state.target.found && !state.face)) return ["Target lost", "Searching for it."];
  if (!has_key) return ["No picture without the key", "Give the pipeline and the dashboard the same --key FILE."];
  if (!hasPixels) return ["Waiting for the picture", "The pipeline needs the same --key FILE as the dashboard."];
}

const measures = Object.keys(MEASURES).map((name) => {
  const value = element("dd");
  byId("measures").append(element("div", element("dt", name.replace("_", " ")), value));
  return value;
});

export function showFace(face) {
  byId("face").hidden = !face;
  Object.entries(MEASURES).forEach(([name, unit], index) => {
    setText(measures[index], number(face?.[name], ...(unit === "deg" ? [1, "°"] : [2])));
  });
}

export function addEvents(events, severalSlots) {
  const list = byId("events");
  for (const event of events) {
    list.prepend(element("li", element("time", number(event.t, 1, " s")), describeEvent(event, severalSlots)));
  }
  while (list.children.length > MAX_EVENTS) list.lastChild.remove();
}

export function showSlots(count, chosen, onChoose) {
  const tabs = byId("slots");
  tabs.hidden = count < 2;
  if (tabs.children.length !== count) {
    const button = (_, slot) => Object.assign(element("button", `Slot ${slot}`), { onclick: () => onChoose(slot) });
    tabs.replaceChildren(...Array.from({ length: count }, button));
  }
  [...tabs.children].forEach((tab, slot) => (tab.ariaPressed = String(slot === chosen)));
}
