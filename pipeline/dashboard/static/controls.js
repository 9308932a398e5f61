// The buttons that steer a run, and the lines under them that say what became of a command.

import { byId, setText } from "./format.js";

const REPLY_SHOWN_MS = 5000;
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
  #file = null; // the one being recorded, or the last
  #isRecording = false;
  #isAsking = false;
  #settled = null; // what a reply has said of recording, until `status` catches up
  #onChange;

  constructor(send, onChange) {
    this.#onChange = onChange;
    byId("reset").onclick = () => send({ command: "reset" });
    byId("record").onclick = ({ detail }) => {
      if (this.#isAsking || detail > 1) return; // a double click would undo itself
      this.#isAsking = true;
      send({ command: this.#isRecording ? "stop_recording" : "start_recording" });
    };
    byId("controls").onsubmit = (event) => {
      event.preventDefault();
      send({ command: "marker", name: byId("marker").value.trim() || "marker" });
    };
  }

  takeReply({ command, name }, { ok, error, frame, file }) {
    const [done, refused] = REPLIES[command];
    const text = ok ? `${done}${frame == null ? "" : ` at frame ${frame}`}.` : `${refused}: ${error}.`;
    this.#reply = { text, until: ok ? performance.now() + REPLY_SHOWN_MS : Infinity };
    if (command.endsWith("_recording")) this.#isAsking = false;
    if (file) [this.#file, this.#settled] = [file, { frame, isRecording: command === "start_recording" }];
    if (ok && name === byId("marker").value.trim()) byId("marker").value = "";
    this.#onChange();
  }

  show({ update }, { steer }) {
    const status = update?.status ?? {};
    if (update?.run !== this.#run) this.#reply = this.#file = this.#settled = null;
    this.#run = update?.run;
    if (!steer) [this.#reply, this.#isAsking] = [null, false];
    this.#followRecording(status);
    byId("controls").hidden = !update || Boolean(update.review);
    byId("controls").firstElementChild.disabled = !steer;
    const canStop = steer && this.#isRecording;
    byId("record").ariaPressed = String(canStop);
    setText(byId("record"), canStop ? "■ Stop" : "● Record");
    const usual = steer ? "Drag a box on the picture to follow any object." : "";
    setText(byId("hint"), performance.now() < this.#reply?.until ? this.#reply.text : usual);
    const isCut = this.#isRecording && (update.connection !== "running" || status.error);
    const verb = !this.#isRecording ? "Saved" : isCut ? "Was recording to" : "Recording to";
    setText(byId("saved"), this.#file ? `${verb} ${this.#file}` : "");
  }

  #followRecording({ recording, replay, frame, ended, error }) {
    const name = replay ? null : recording; // a replay's status tells of the run that it was made from
    if (ended || frame > this.#settled?.frame) this.#settled = null;
    this.#isRecording = this.#settled?.isRecording ?? (Boolean(name) && !(ended && !error));
    if (name && !this.#settled && !this.#file?.endsWith(name)) this.#file = name;
  }
}
