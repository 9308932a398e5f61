// Keeps the socket to the server open, and hands each piece of news to the parts of the page.

import { Controls } from "./controls.js";
import { byId } from "./format.js";
import * as panels from "./panels.js";
import { Picture } from "./picture.js";
import { Signals } from "./signals.js";

const RETRY_MS = 1000;
const MEASURES_PERIOD_MS = 200;

let socket;
let run;
let ended = false;
let slot = 0;
let measuresAt = 0;

const send = (command) => socket.send(JSON.stringify(command));
const controls = new Controls(send);
const picture = new Picture((box) => send({ command: "follow", boxes: [box] }));
const signals = new Signals();

function connect() {
  let blobs = [];
  socket = new WebSocket(`ws://${location.host}/feed${location.search}`);
  socket.onopen = () => {
    run = undefined;
    socket.send("next");
  };
  socket.onmessage = async ({ data, target }) => {
    if (data instanceof Blob) return blobs.push(data);
    const news = JSON.parse(data);
    if (news.reply) return controls.showReply(news.reply);
    const pictures = blobs;
    blobs = [];
    try {
      await show(news, pictures);
    } finally {
      requestAnimationFrame(() => target.readyState === WebSocket.OPEN && target.send("next"));
    }
  };
  socket.onclose = () => {
    if (!ended) {
      panels.showConnection("gone");
      panels.showNotice(["Pipeline gone", "Trying to reconnect. A new run prints a new address."]);
    }
    controls.show((picture.steerable = false));
    setTimeout(connect, RETRY_MS);
  };
}

async function show(news, blobs) {
  const { connection, status, states } = news;
  if (news.run !== run) {
    run = news.run;
    signals.clear();
    picture.clear();
    byId("events").replaceChildren();
  }
  ended = connection === "ended";
  const live = connection === "live";
  panels.showConnection(connection, live && status.source?.state === "lost");
  panels.showNumbers(status);
  panels.addEvents(news.events, states.length > 1);
  controls.show((picture.steerable = live && news.has_key && Boolean(status.control_port)), status.recording);
  signals.add(news.samples);
  if (slot >= states.length) slot = 0;
  panels.showSlots(states.length, slot, (chosen) => (slot = chosen));
  const state = states[slot];
  if (state) {
    signals.show(state, news.systems.find((each) => each.slot === slot)?.signals, !live);
    if (performance.now() - measuresAt > MEASURES_PERIOD_MS) {
      measuresAt = performance.now();
      panels.showFace(state.face);
    }
  }
  if (news.picture) await picture.show(news.picture, blobs, slot);
  else if (state && status.source?.width && !picture.hasPixels) picture.draw({ ...status.source, ...state, states });
  if (socket.readyState === WebSocket.OPEN) panels.showNotice(panels.noticeFor(news, picture.hasPixels));
}

connect();
