// The one place that decides the page's badge and notices, and which of its controls work.

import { clock } from "./format.js";

const SAME_KEY = "Give the run and the dashboard the same --key FILE.";
const ACCESS = {
  "no key": ["No picture or controls without the key", SAME_KEY],
  "wrong key": ["The run does not answer to this key", `${SAME_KEY} Its preview port must be reachable too.`],
  "no pictures": ["No picture", "This was recorded with --no-pictures."],
  unshared: ["The run shares no picture or controls", SAME_KEY],
};
const CUT_SHORT = ["The file is cut short or damaged", "These results cover only what could be read."];

export const isFound = (state) => (state.face ? state.face.found : state.target.found);

// Returns the badge's `label` and `tone`, `notices` as [title, detail], `warnings`, whether numbers are `moving` or
// have gone `stale`, and whether the user may `command` a run, `steer` it by its frames, or `pick` on a video.
export function statusOf(model, { isPlaying, isPickEdited }) {
  const { update, isConnected } = model;
  const warnings = update?.warnings ?? [];
  const still = { tone: "quiet", notices: [], warnings, moving: false, stale: true, command: false, steer: false, pick: false };
  if (!isConnected && !update?.final) {
    const notices = [["The dashboard has stopped", "Open the new address that it prints when it starts again."]];
    return update ? { ...still, label: "Disconnected", tone: "bad", notices } : { ...still, label: "Connecting" };
  }
  const told = { ...still, ...(update.review ? ofReview(model, isPlaying, isPickEdited) : ofRun(model)) };
  return { ...told, notices: told.notices.filter(Boolean) };
}

function ofRun(model) {
  const { connection, status, states, access, endpoint, final } = model.update;
  const seen = model.picture?.frame;
  const older = seen < states[0]?.frame && ["The picture is older", `It is frame ${seen}, with that frame's overlays.`];
  const isCut = status.source?.state === "cut_short";
  const last = states.length ? `These are the numbers of frame ${states[0].frame}` : "No frame came";
  if (connection === "waiting") {
    return { label: "Waiting", notices: [["Waiting for a pipeline", `Nothing has been published at ${endpoint} yet.`]] };
  }
  if (connection === "gone") {
    const next = final ? "A new run prints a new address." : `Listening at ${endpoint} for it to return.`;
    return { label: "Pipeline gone", tone: "bad", notices: [["Pipeline gone", `${last}. ${next}`], older] };
  }
  if (connection === "ended") {
    if (status.error) return { label: "Failed", tone: "bad", notices: [["The run failed", status.error], older] };
    const again = status.source?.live && !status.replay ? "" : " To pause and seek, use mien view FILE.";
    const ended = [`The ${status.replay ? "replay" : "run"} has ended`, `${last}.${again}`];
    return { label: isCut ? "Cut short" : "Ended", tone: isCut ? "bad" : "quiet", notices: [isCut && CUT_SHORT, ended, older] };
  }
  const isLost = status.source?.state === "lost";
  const kind = kindOf(status);
  const command = access === "open" && Boolean(status.control_port);
  const lost = ["Source lost", status.replay ? "The recorded run had no frames here." : `Reconnecting. ${last}.`];
  return {
    label: isLost && !status.replay ? "Source lost" : kind,
    tone: isLost ? "bad" : kind === "Live" ? "good" : "quiet",
    notices: [ACCESS[access], isCut && CUT_SHORT, isLost ? lost : ofTracking(states, model.slot), ofPerson(model)],
    moving: !isLost,
    stale: isLost,
    command,
    steer: command && !isLost,
  };
}

function kindOf({ replay, source }) {
  if (!source) return "Connecting";
  if (replay) return "Replay";
  if (source.mode === "demo") return "Demo";
  return source.live ? "Live" : "File";
}

function ofReview(model, isPlaying, isPickEdited) {
  const { update: { review, states }, slot, timeline } = model;
  const { is_video, has_pictures, problem, latest, trial } = review;
  const untracked = latest?.is_running ? null : ["Not tracked", trial ? "Tracking did not cover this frame." : ""];
  const isReading = !is_video && !timeline.is_done;
  const kept = trial && !trial.error ? " The earlier results are still shown." : "";
  const reached = timeline.reached >= 0 && (!is_video || trial?.is_running) ? `Done up to ${clock(timeline.reached, 0)}.` : "Starting.";
  return {
    label: `${is_video ? "Video" : "Recording"}, ${isPlaying ? "playing" : "paused"}`,
    notices: [
      problem && ["The file is not whole", problem],
      latest?.error && !isPickEdited && ["Tracking failed", `${latest.error}.${kept}`],
      latest?.is_running && ["Tracking", latest.doing ? `First ${latest.doing}.` : reached],
      isReading && ["Reading the timeline", reached],
      timeline.full_at && [`The timeline is full at ${clock(timeline.full_at, 0)}`, "The saved events are whole."],
      !has_pictures && ACCESS["no pictures"],
      states.length ? ofTracking(states, slot) : untracked,
      ofPerson(model),
    ],
    moving: isPlaying,
    stale: false,
    pick: is_video && !isPlaying,
  };
}

// For as long as the plots show both people.
function ofPerson({ state, log, update }) {
  const change = state && log.people.findLast(({ slot, t }) => slot === state.slot && t <= state.t);
  if (!change || change.t < state.t - update.span_s) return null;
  const where = update.states.length > 1 ? ` in slot ${state.slot}` : "";
  return [`Another person${where}`, `Person ${change.person} since ${clock(change.t)}, and person ${change.previous} before.`];
}

function ofTracking(states, slot) {
  const state = states[slot];
  if (!state) return ["Waiting for the first frame", ""];
  const references = [state.reference, ...(state.other_references ?? [])];
  if (references.some((each) => each?.found === false)) return ["Reference lost", "Signals of position are unknown without it."];
  if (isFound(state)) return null;
  const what = state.face ? "No face" : "Target lost";
  return [states.length > 1 ? `${what} in slot ${slot}` : what, ""];
}
