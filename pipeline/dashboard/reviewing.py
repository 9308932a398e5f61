"""`mien view`: each page has its own position in the file, and times its own playback."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from mien.pipeline.dashboard.pick import Pick, command_line
from mien.pipeline.dashboard.seeker import Moment, Seeker
from mien.pipeline.dashboard.subjects import Subject, Video
from mien.pipeline.dashboard.timeline import RecordingTimeline
from mien.pipeline.dashboard.trial import Trial
from mien.pipeline.dashboard.updates import Update, readings_of, sample_of, span_of, systems_of
from mien.pipeline.messages.packet import Frame
from mien.pipeline.messages.wire import Map
from mien.pipeline.net.kept_warnings import printable
from mien.pipeline.net.preview import picture_of
from mien.stages.errors import InputError

MOST_RETIMED = 2  # frames by which a run may move a time of a video that repeats pictures
MAX_STEPS_WAITING = 8  # so that the picture stops soon after a held key is let go
MOVED = "It has been moved or deleted."


class _PageCommand(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Seek(_PageCommand):
    command: Literal["seek"]
    t: float


class _Step(_PageCommand):
    command: Literal["step"]
    by: Literal[-1, 1]


class _FitModes(_PageCommand):
    command: Literal["fit"]


class _Track(_PageCommand):
    command: Literal["plan", "track"]  # the first only asks for the command line
    pick: Pick


COMMANDS: TypeAdapter[_Seek | _Step | _FitModes | _Track] = TypeAdapter(
    Annotated[_Seek | _Step | _FitModes | _Track, Field(discriminator="command")]
)


class Review:
    is_final = False

    def __init__(self, subject: Subject, warnings: Sequence[str] = ()) -> None:
        self.on_update: Callable[[], None] = lambda: None
        self._subject, self._warnings = subject, warnings
        subject.on_update = lambda: self.on_update()
        threading.Thread(target=subject.explore, daemon=True).start()

    def open_page(self) -> "_ReviewPage":
        return _ReviewPage(self._subject, self._warnings)

    def file(self, name: str) -> Path | None:
        results = self._subject.results
        return results.file(name) if results and name in results.names else None


class _ReviewPage:
    def __init__(self, subject: Subject, warnings: Sequence[str]) -> None:
        self._subject, self._warnings = subject, warnings
        self._lock = threading.Lock()
        self._moves: deque[_Seek | _Step] = deque([_Seek(command="seek", t=subject.begin)])
        self._pictures = subject.pictures and Seeker(subject.pictures, subject.lead_s)
        self._results: Seeker | None = None
        self._timeline: RecordingTimeline | None = None
        self._signals: Map = {}
        self._passed: list[Moment] = []  # since the last update
        self._stretch = 0  # counts jumps, after each of which the plots start again
        self._sent: tuple[object, ...] = ()
        self._sent_summary: Map | None = None
        self._sent_entries = 0
        self._sent_fit: Map | None = None

    def command(self, request: Map) -> Map | None:
        try:
            command = COMMANDS.validate_python(request)
        except ValidationError as error:
            return {"ok": False, "error": error.errors()[0]["msg"]}
        if isinstance(command, _Seek):
            self._moves = deque([command])
        elif isinstance(command, _Step):
            if len(self._moves) < MAX_STEPS_WAITING:
                self._moves.append(command)
        elif isinstance(command, _FitModes):
            if results := self._subject.results:
                results.start_fit()
        elif isinstance(video := self._subject, Video):
            try:
                if command.command == "track":
                    video.track(command.pick)
                return {"ok": True, "line": printable(command_line(video.arguments_for(command.pick)))}
            except InputError as error:
                return {"ok": False, "error": str(error)}
        else:
            return {"ok": False, "error": "a recording has its results already"}
        return None

    def update(self) -> Update | None:
        with self._lock:
            self._subject.is_idle.clear()
            try:
                self._follow_timeline()
                if moves := self._moves:
                    self._move(moves.popleft())
                elif not self._result() and (moment := self._leader.current):
                    self._seek_results(moment.frame)  # a trial may have come this far
                return self._update()
            finally:
                self._subject.is_idle.set()

    def close(self) -> None:
        with self._lock:
            for seeker in filter(None, (self._pictures, self._results)):
                seeker.close()

    @property
    def _leader(self) -> Seeker:
        """The seeker that has every frame. A recording's results are quicker to search than its pictures."""
        seeker = self._pictures if isinstance(self._subject, Video) else self._results
        assert seeker
        return seeker

    def _follow_timeline(self) -> None:
        if (timeline := self._subject.timeline) is self._timeline:
            return
        if self._results:
            self._results.close()
        self._timeline, self._results, self._signals = timeline, None, {}
        self._sent_summary, self._sent_entries = None, 0
        self._start_stretch()
        if timeline:
            header = timeline.recording.header
            self._signals = header.layout.signals(header.config)
            self._results = Seeker(
                partial(timeline.recording.packets, pictures=False), span_of(self._signals)
            )

    def _start_stretch(self) -> None:
        self._stretch, self._passed = self._stretch + 1, []

    def _move(self, move: _Seek | _Step) -> None:
        leader, subject = self._leader, self._subject
        if isinstance(move, _Seek):
            t = max(move.t, subject.begin)
        elif move.by > 0 and leader.next:
            t = leader.next.frame.t
        elif move.by < 0 and leader.current and leader.current.frame.t > subject.begin:
            t = math.nextafter(leader.current.frame.t, -math.inf)
        else:
            return
        if leader is self._results:
            self._advance_results(t)
            if self._pictures and leader.current:
                self._pictures.seek(leader.current.frame.t)
        else:
            leader.seek(t)
            if leader.current:
                self._seek_results(leader.current.frame)

    def _seek_results(self, frame: Frame) -> None:
        """A trial covers only a part of its video, and its times differ a little where frames repeat."""
        timeline, results = self._timeline, self._results
        slack = MOST_RETIMED * self._subject.lead_s
        if (
            timeline
            and results
            and timeline.begin is not None
            and timeline.begin <= frame.t <= timeline.reached + slack
        ):
            if not (results.current and 0 <= frame.number - results.current.frame.number <= 1):
                self._advance_results(frame.t - slack)
            while results.next and results.next.frame.number <= frame.number:
                self._advance_results(results.next.frame.t)
        elif results and results.current:
            results.close()
            self._start_stretch()

    def _advance_results(self, t: float) -> None:
        assert self._results
        openings, passed = self._results.openings, self._results.seek(t)
        if self._results.openings != openings:
            self._start_stretch()
        self._passed += passed

    def _result(self) -> Moment | None:
        return self._on_this_frame(self._results)

    def _picture(self) -> Moment | None:
        moment = self._on_this_frame(self._pictures)
        return moment if moment and moment.frame.has_picture else None

    def _on_this_frame(self, seeker: Seeker | None) -> Moment | None:
        here, moment = self._leader.current, seeker.current if seeker else None
        return moment if here and moment and moment.frame.number == here.frame.number else None

    def _update(self) -> Update | None:
        subject, timeline, result = self._subject, self._timeline, self._result()
        # Load the model only after the first picture is sent, which importing Numba would delay.
        model = subject.model() if self._sent else None
        review, warnings, news = self._status(), self._current_warnings(), self._news()
        showing = review["frame"], self._stretch, model is None
        if ((review, warnings), showing) == self._sent and not news:
            return None
        passed, self._passed = self._passed, []
        states, messages = (result.states, result.messages) if result else ([], [])
        body = {
            "connection": "review",
            "review": review,
            "warnings": warnings,
            "run": self._stretch,
            "status": {"signals": self._signals, "source": timeline.source if timeline else {}},
            "samples": [sample_of(state) for moment in passed for state in moment.states],
            "events": [],
            "systems": [systems_of(each.body) for each in messages if each.kind == "lds"],
            **readings_of(states, self._signals),
            **news,
        }
        moment = self._picture() if self._sent[1:] != (showing,) else None
        self._sent = (review, warnings), showing
        return Update.of(body, picture_of(moment.frame, states, model) if moment else None)

    def _news(self) -> Map:
        """What is large, and so is sent only when it changes."""
        news: Map = {}
        timeline, results = self._timeline, self._subject.results
        if (summary := timeline.summary if timeline else {}) != self._sent_summary:
            first, self._sent_summary = self._sent_entries, summary
            news["events"] = timeline.entries[first:] if timeline else []
            news["timeline"] = summary | {"is_new": not first}
            self._sent_entries += len(news["events"])
        if (fit := results.fit if results else None) is not self._sent_fit:
            news["fit"] = self._sent_fit = fit
        return news

    def _status(self) -> Map:
        subject, timeline, here = self._subject, self._timeline, self._leader.current
        t = here.frame.t if here else subject.begin
        problems = [
            None if subject.path.exists() else MOVED,
            subject.damage,
            timeline.problem if timeline else None,
        ]
        if not isinstance(subject, Video):  # a running trial's temporary file always looks cut short
            problems += [seeker.problem for seeker in (self._results, self._pictures) if seeker]
        return {
            "name": printable(subject.path.absolute().name),
            "is_video": isinstance(subject, Video),
            "has_pictures": self._pictures is not None,
            "has_picture": self._picture() is not None,
            "lacks_model": subject.lacks_model,
            "begin": subject.begin,
            "end": max(subject.end, t, timeline.summary.get("reached", t) if timeline else t),
            "t": t,
            "frame": here and here.frame.number,
            "is_last": self._leader.next is None,
            "problem": printable(next(filter(None, problems), "")),
            "files": results.names if (results := subject.results) else None,
            "is_fit_started": bool(results and results.is_fit_started),
            # The last that was asked for, and the one whose results are shown.
            "latest": _described(subject.latest),
            "trial": _described(subject.trial),
        }

    def _current_warnings(self) -> list[str]:
        warnings = [*self._warnings, *(trial.warnings if (trial := self._subject.trial) else ())]
        return [each for each in dict.fromkeys(warnings) if each != self._subject.damage]


def _described(trial: Trial | None) -> Map | None:
    if not trial:
        return None
    line = printable(command_line(trial.arguments))
    return {
        "pick": trial.pick.model_dump(),
        "line": line,
        "is_running": trial.is_running,
        "doing": trial.doing,
        "error": trial.error,
    }
