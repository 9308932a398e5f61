"""`mien view`: each page has its own place in the file, and keeps the clock as it plays."""

import math
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from mien.pipeline.dashboard.news import MAX_EVENTS, News, sample_of, span_of, systems_of
from mien.pipeline.dashboard.reel import Reel, Shot
from mien.pipeline.dashboard.subjects import Subject, Video
from mien.pipeline.dashboard.survey import Survey
from mien.pipeline.dashboard.trial import arguments_for, command_line
from mien.pipeline.messages.wire import MAX_SLOTS, Map
from mien.pipeline.net.preview import picture_of

MAX_STEPS_WAITING = 8  # so that the picture stops soon after a held key is let go


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Seek(_Command):
    command: Literal["seek"]
    t: float


class _Step(_Command):
    command: Literal["step"]
    by: Literal[-1, 1]


class _Track(_Command):
    command: Literal["plan", "track"]  # the first only asks for the command line
    t: float = Field(ge=0, le=1e12)
    boxes: list[tuple[int, int, int, int]] = Field(max_length=MAX_SLOTS)
    faces: list[tuple[int, int]] = Field(max_length=MAX_SLOTS)


COMMANDS: TypeAdapter[_Seek | _Step | _Track] = TypeAdapter(
    Annotated[_Seek | _Step | _Track, Field(discriminator="command")]
)


class Review:
    is_final = False

    def __init__(self, subject: Subject) -> None:
        self.on_news: Callable[[], None] = lambda: None
        self._subject = subject
        subject.on_news = lambda: self.on_news()
        threading.Thread(target=subject.explore, daemon=True).start()

    def open_page(self) -> "_Page":
        return _Page(self._subject)


class _Page:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._lock = threading.Lock()
        self._moves: deque[_Seek | _Step] = deque([_Seek(command="seek", t=subject.begin)])
        self._pictures = subject.pictures and Reel(subject.pictures, subject.lead_s)
        self._results: Reel | None = None
        self._survey: Survey | None = None
        self._signals: Map = {}
        self._passed: list[Shot] = []  # since the last news
        self._stretch = 0  # counts jumps, after each of which the plots start again
        self._sent: tuple[object, ...] = ()
        self._sent_timeline: Map | None = None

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
        elif isinstance(video := self._subject, Video):
            arguments = video.arguments + arguments_for(command.t, command.boxes, command.faces)
            if command.command == "track":
                video.track(arguments)
            return {"ok": True, "line": command_line(arguments)}
        else:
            return {"ok": False, "error": "a recording has its results already"}
        return None

    def news(self) -> News | None:
        with self._lock:
            self._subject.is_idle.clear()
            try:
                self._follow_survey()
                if moves := self._moves:
                    self._move(moves.popleft())
                elif not self._result() and (shot := self._leader.current):
                    self._seek_results(shot.frame.t)  # a trial may have come this far
                return self._news()
            finally:
                self._subject.is_idle.set()

    def close(self) -> None:
        with self._lock:
            for reel in filter(None, (self._pictures, self._results)):
                reel.close()

    @property
    def _leader(self) -> Reel:
        """The reel that has every frame. A recording's results are quicker to search than its pictures."""
        reel = self._pictures if isinstance(self._subject, Video) else self._results
        assert reel
        return reel

    def _follow_survey(self) -> None:
        if (survey := self._subject.survey) is self._survey:
            return
        if self._results:
            self._results.close()
        self._survey, self._results, self._signals = survey, None, {}
        self._start_stretch()
        if survey:
            header = survey.recording.header
            self._signals = header.layout.signals(header.config)
            self._results = Reel(partial(survey.recording.packets, pictures=False), span_of(self._signals))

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
                self._seek_results(leader.current.frame.t)

    def _seek_results(self, t: float) -> None:
        """A trial covers only a part of its video."""
        survey, results = self._survey, self._results
        if survey and survey.begin is not None and survey.begin <= t <= survey.reached:
            self._advance_results(t)
        elif results and results.current:
            results.close()
            self._start_stretch()

    def _advance_results(self, t: float) -> None:
        assert self._results
        openings, passed = self._results.openings, self._results.seek(t)
        if self._results.openings != openings:
            self._start_stretch()
        self._passed += passed

    def _result(self) -> Shot | None:
        return self._on_this_frame(self._results)

    def _on_this_frame(self, reel: Reel | None) -> Shot | None:
        here, shot = self._leader.current, reel.current if reel else None
        return shot if here and shot and shot.frame.number == here.frame.number else None

    def _news(self) -> News | None:
        subject, survey, result = self._subject, self._survey, self._result()
        review, timeline = self._standing(), survey.timeline if survey else {}
        # Not before the first picture, which would have to share the interpreter with Numba's imports.
        model = subject.model() if self._sent else None
        showing = review["frame"], self._stretch, model is None
        is_new_timeline = timeline != self._sent_timeline
        if (review, showing) == self._sent and not is_new_timeline:
            return None
        passed, self._passed = self._passed, []
        states, messages = (result.states, result.messages) if result else ([], [])
        events = [each.body for shot in passed for each in shot.messages if each.kind == "event"]
        body = {
            "connection": "review",
            "review": review,
            "timeline": timeline if is_new_timeline else None,
            "run": self._stretch,
            "status": {"signals": self._signals, "source": survey.source if survey else {}},
            "span_s": span_of(self._signals),
            "samples": [sample_of(state) for shot in passed for state in shot.states],
            "events": [each for each in events if each["kind"] != "marker"][-MAX_EVENTS:],
            "markers": [],
            "states": states,
            "systems": [systems_of(each.body) for each in messages if each.kind == "lds"],
        }
        shot = self._on_this_frame(self._pictures) if self._sent[1:] != (showing,) else None
        self._sent, self._sent_timeline = (review, showing), timeline
        return News.of(body, picture_of(shot.frame, states, model) if shot else None)

    def _standing(self) -> Map:
        subject, survey, here, trial = self._subject, self._survey, self._leader.current, self._subject.trial
        t = here.frame.t if here else subject.begin
        problems = [subject.problem, survey.problem if survey else None]
        if not isinstance(subject, Video):  # a running trial's temporary file always looks cut short
            problems += [reel.problem for reel in (self._results, self._pictures) if reel]
        return {
            "name": _printable(subject.path.name),
            "is_video": isinstance(subject, Video),
            "has_pictures": self._pictures is not None,
            "has_picture": self._on_this_frame(self._pictures) is not None,
            "begin": subject.begin,
            "end": max(subject.end, t, survey.timeline.get("reached", t) if survey else t),
            "t": t,
            "frame": here and here.frame.number,
            "is_last": self._leader.next is None,
            "problem": _printable(next(filter(None, problems), "")),
            "trial": trial and {"is_running": trial.is_running, "error": trial.error},
        }


def _printable(text: str) -> str:
    """A file's name need not be UTF-8, as JSON must."""
    return text.encode(errors="replace").decode()
