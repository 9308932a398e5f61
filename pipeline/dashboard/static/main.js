// Keeps the socket open, gathers the updates into one model, and draws the whole page from that model alone.

import { theme } from "./canvas.js";
import { Controls } from "./controls.js";
import { byId } from "./format.js";
import { Lists } from "./lists.js";
import { Model } from "./model.js";
import * as panels from "./panels.js";
import { Picking } from "./picking.js";
import { Picture } from "./picture.js";
import { Player } from "./player.js";
import { Pointer } from "./pointer.js";
import { Results } from "./results.js";
import { Signals } from "./signals.js";
import { statusOf } from "./status.js";

const RETRY_MS = 1000;
// While they move, numbers change no faster than they can be read, and plots leave time for the picture.
const NUMBERS_PERIOD_MS = 250;
const PLOTS_PERIOD_MS = 80;

let socket;
const drawnAt = { numbers: 0, plots: 0 };
let catchUp;

const send = (command) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(command));
const model = new Model();
const controls = new Controls(send, render);
const player = new Player(model, send, render);
const handlers = { onSeek: (t) => player.seek(t, true), onChange: render };
const picking = new Picking(model, send, handlers);
const lists = new Lists(model, handlers);
const results = new Results(send, handlers);
const picture = new Picture();
const signals = new Signals();
const pointer = new Pointer(picture, {
  onChange: render,
  onBox: (box, frame) => (model.update.review ? picking.addBox(box) : controls.follow(box, frame)),
  onPoint: (point) => model.update.review && picking.addPoint(point),
});

function choose(slot) {
  model.slot = slot;
  render();
}

// With `mayWait`, the numbers and plots of a moving source are redrawn only when their period has passed.
function render({ mayWait = false } = {}) {
  player.show();
  const told = statusOf(model, { isPlaying: player.isPlaying, isPickEdited: picking.isEdited });
  const isDue = (part, period) => {
    const due = !(mayWait && told.moving) || performance.now() - drawnAt[part] >= period;
    if (due) drawnAt[part] = performance.now();
    return due;
  };
  clearTimeout(catchUp);
  panels.showStatus(told);
  controls.show(model, told);
  picking.show(told);
  pointer.enabled = told.steer || told.pick;
  if (!model.update) return;
  panels.showActive(model, told);
  results.show(model);
  if (isDue("numbers", NUMBERS_PERIOD_MS)) {
    panels.showNumbers(model, told);
    panels.showSlots(model, choose);
    panels.showFace(model);
    lists.show();
    signals.describe(model, told);
  } else catchUp = setTimeout(render, NUMBERS_PERIOD_MS);
  if (isDue("plots", PLOTS_PERIOD_MS)) signals.plot(model);
  // A shape would hide what plays, and what the user is picking.
  const shape = player.isPlaying || picking.isEdited || pointer.isBusy ? null : results.shape;
  picture.draw(model, { pick: picking.drawn, pointer, shape });
}

async function take(update, blobs, from) {
  if (update.reply) return (model.update.review ? picking : controls).takeReply(update.request, update.reply);
  try {
    await model.take(update, blobs);
    render({ mayWait: true });
  } finally {
    if (update.final) from.close();
    else requestAnimationFrame(() => from.readyState === WebSocket.OPEN && from.send("next"));
  }
}

function connect() {
  const blobs = [];
  // Pictures decode in their own time, and nothing may overtake them: least of all the socket's closing.
  let turn = Promise.resolve();
  const inTurn = (work) => (turn = turn.then(work).catch(reportError));
  socket = new WebSocket(`ws://${location.host}/feed${location.search}`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    model.expectAll();
    player.resume();
    socket.send("next");
  };
  socket.onmessage = ({ data, target }) => {
    if (typeof data !== "string") return blobs.push(new Blob([data]));
    const update = JSON.parse(data);
    const own = update.reply ? [] : blobs.splice(0);
    inTurn(() => take(update, own, target));
  };
  socket.onclose = () =>
    inTurn(() => {
      model.isConnected = false;
      if (!model.update?.final) setTimeout(connect, RETRY_MS);
      render();
    });
}

theme.addEventListener("change", () => render());
const resizing = new ResizeObserver(() => requestAnimationFrame(() => render()));
for (const id of ["video", "signals", "spectrum"]) resizing.observe(byId(id));
connect();
