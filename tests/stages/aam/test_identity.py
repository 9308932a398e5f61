"""Who is followed, and that a track holds one person."""

from itertools import groupby
from unittest.mock import patch

import numpy as np
import pytest

from mien.stages.aam import FaceSlots, FaceTracker
from mien.stages.aam.appearance.templates import Template
from mien.stages.aam.tracking.person import LIFELESS_AFTER
from mien.stages.errors import InputError


def followed(tracker, frames):
    """Each stretch of frames with a face, as its person and the x that it ends at."""
    faces = filter(None, map(tracker.update, frames))
    return [
        (person, round([*run][-1].points[:, 0].mean(), -1))
        for person, run in groupby(faces, lambda f: f.person)
    ]


def test_a_cut_to_another_person_is_seen_by_the_match_alone(model, people):
    frames = [people(300)] * 10 + [people(None, 300)] * 10 + [people(300)] * 10
    first, second, third = followed(FaceTracker(model), frames)
    assert first == third != second
    with patch.object(Template, "likeness", lambda *_: None):
        assert len(followed(FaceTracker(model), frames)) == 1


def test_one_person_stays_one_through_turns_and_changes_of_light(model, people):
    frames = [people(300, yaw=yaw) for yaw in 30 * np.sin(np.arange(30) / 4)]
    side_lit = np.linspace(0.1, 1.4, 640)[:, None]
    frames += [(frames[-1] * light).astype(np.uint8) for light in (0.3, side_lit, 1) for _ in range(5)]
    assert followed(FaceTracker(model), frames) == [(1, 300)]


def test_whoever_passes_behind_a_stranger_is_followed_again(model, people):
    frames = [people(540)] * 3 + [people(x, 320) for x in [*range(540, 100, -8), *[100] * 20]]
    tracker = FaceTracker(model)
    places = [(face.person, face.points[:, 0].mean()) for face in map(tracker.update, frames) if face]
    assert places[-1] == pytest.approx((1, 100), abs=3)
    assert all(abs(x - 320) < 3 for person, x in places if person != 1)
    assert sum(abs(x - 320) < 3 for person, x in places if person == 1) == 0


def test_a_larger_face_takes_over_from_a_small_one_and_gets_its_slot_back(model, people):
    alone, both = (people(60, x, widths=(50, 120)) for x in (None, 340))
    stretches = followed(FaceTracker(model), [alone] * 10 + [both] * 40 + [alone] * 30 + [both] * 30)
    assert [x for _, x in stretches] == [60, 340, 60, 340] and stretches[1] == stretches[3]


def test_a_living_face_takes_over_from_a_larger_portrait(model, people):
    portrait = people(200)
    moving = [
        np.hstack([portrait[:, :320], people(None, 440, yaw=yaw)[:, 320:]]) for yaw in range(-15, 16, 3)
    ]
    frames = (moving + moving[::-1]) * (LIFELESS_AFTER // 3)
    assert [x for _, x in followed(FaceTracker(model), frames)] == [200, 440]


def test_a_named_face_is_the_only_one_followed(model, people):
    alone, both = (people(x, 340, widths=(50, 120)) for x in (None, 60))
    assert followed(FaceTracker(model, face=(62, 120)), [both] * 30 + [alone] * 30 + [both] * 15) == [(1, 60)]
    with pytest.raises(InputError, match="no face at 560,120"):
        FaceTracker(model, face=np.array([560, 120])).update(both)


def test_people_start_in_the_slots_of_their_places(model, people):
    verdicts = FaceSlots(3, model, places=[(520, 130), None, (300, 130)]).update(
        people(300, 100, 520), [None] * 3
    )
    assert [round(each.face.points[:, 0].mean(), -1) for each in verdicts] == [520, 100, 300]
