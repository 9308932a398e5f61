// The buttons that steer a run, and the lines under them that say what became of a command.

import { byId, setText } from "./format.js";
import { isFound } from "./status.js";

const DONE_SHOWN_MS = 5000;
const REFUSAL_SHOWN_MS = 30000; // unless what may have caused it changes sooner
const SECOND_PRESS_MS = 500;
const REPLIES = {
  follow: ["Following the box", "The box was refused"],
  reset: ["Started afresh", "Could not reset"],
  marker: ["Marker added", "The marker was refused"],
  start_recording: ["Recording began", "Could not record"],
  stop_recording: ["Recording stopped", "Could not stop"],
};

export class Controls {
  #run;
  #reply = null;
  #situation; // what a refusal may be due to
  #isRecording = false;
  #isAsking = false;
  #settled = null; // what a reply has said of recording, until `status` catches up
  #markedAt = -Infinity;
  #send;
  #onChange;

  constructor(send, onChange) {
    [this.#send, this.#onChange] = [send, onChange];
    byId("reset").onclick = () => send({ command: "reset" });
    byId("record").onclick = ({ detail }) => {
      if (this.#isAsking || detail > 1) return; // a double click would undo itself
      this.#isAsking = true;
      send({ command: this.#isRecording ? "stop_recording" : "start_recording" });
    };
    byId("marker").oninput = () => {
      this.#markedAt = -Infinity;
      if (this.#reply?.command === "marker") this.#reply = null;
      onChange();
    };
    byId("add").onclick = ({ detail }) => detail < 2; // or a double click would submit twice
    byId("controls").onsubmit = (event) => {
      event.preventDefault();
      const isRepeat = event.timeStamp - this.#markedAt < SECOND_PRESS_MS;
      this.#markedAt = event.timeStamp;
      if (!isRepeat) send({ command: "marker", name: byId("marker").value.trim() || "marker" });
    };
  }

  // `frame` is the one that the box was drawn on.
  follow(box, frame) {
    this.#reply = { text: "Catching up with the box…", ok: true, until: Infinity };
    this.#send({ command: "follow", boxes: [box], frame });
  }

  takeReply({ command, name }, { ok, error, frame, file }) {
    const [done, refused] = REPLIES[command];
    const text = ok ? `${done}${frame == null ? "" : ` at frame ${frame}`}.` : `${refused}: ${error}.`;
    this.#reply = { command, text, ok, until: performance.now() + (ok ? DONE_SHOWN_MS : REFUSAL_SHOWN_MS) };
    if (command.endsWith("_recording")) this.#isAsking = false;
    if (file) this.#settled = { frame, isRecording: command === "start_recording" };
    if (ok && name === byId("marker").value.trim()) byId("marker").value = "";
    this.#onChange();
  }

  show({ update }, { command, steer }) {
    const status = update?.status ?? {};
    if (update?.run !== this.#run) this.#reply = this.#settled = null;
    this.#run = update?.run;
    if (!command) [this.#reply, this.#isAsking] = [null, false];
    this.#followRecording(status);
    const situation = String([steer, this.#isRecording, update?.states.map(isFound)]);
    const hasPassed = situation !== this.#situation && !this.#reply?.ok;
    if (hasPassed || performance.now() > this.#reply?.until) this.#reply = null;
    this.#situation = situation;

    byId("controls").hidden = !update || Boolean(update.review);
    byId("controls").firstElementChild.disabled = !command;
    const canStop = command && this.#isRecording;
    byId("reset").disabled = !steer;
    byId("record").disabled = !steer && !canStop;
    byId("record").ariaPressed = String(canStop);
    setText(byId("record"), canStop ? "■ Stop" : "● Record");
    setText(byId("hint"), this.#reply?.text ?? (steer ? "Drag a box on the picture to follow any object." : ""));
    byId("hint").classList.toggle("refusal", this.#reply?.ok === false);
    const isCut = this.#isRecording && (update.connection !== "running" || status.error);
    const verb = !this.#isRecording ? "Saved" : isCut ? "Was recording to" : "Recording to";
    setText(byId("saved"), update?.file ? `${verb} ${update.file}` : "");
  }

  #followRecording({ recording, replay, frame, ended, error }) {
    if (ended || frame > this.#settled?.frame) this.#settled = null;
    // A replay's status tells of the run that it was made from.
    this.#isRecording = this.#settled?.isRecording ?? (Boolean(recording) && !replay && !(ended && !error));
  }
}
