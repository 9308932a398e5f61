"""Who is followed, and that a track holds one person."""

from itertools import combinations, groupby
from unittest.mock import patch

import numpy as np
import pytest

from mien.stages.aam import FaceSlots, FaceTracker
from mien.stages.aam.appearance.templates import Template
from mien.stages.aam.detection.search import FaceSearch, overlap
from mien.stages.aam.tracking.association import HIDDEN_FOR, PATIENTLY, Association
from mien.stages.aam.tracking.liveness import LIFELESS_AFTER
from mien.stages.errors import InputError


def followed(tracker, frames):
    """Each stretch of frames with a face, as its person and the x that it ends at."""
    faces = filter(None, map(tracker.update, frames))
    return [
        (person, round([*run][-1].points[:, 0].mean(), -1))
        for person, run in groupby(faces, lambda f: f.person)
    ]


def test_a_cut_starts_a_new_person_and_a_cut_back_does_not(model, people):
    own, other = people(300, dressed=True), people(None, 300, dressed=True)
    frames = [own] * 10 + [other] * 10 + [own] * 10
    assert followed(FaceTracker(model), frames) == [(1, 300), (2, 300), (1, 300)]


def test_the_match_knows_who_returns_where_the_picture_cannot(model, people):
    darker = people(500) // 3
    frames = [people(120)] * 10 + [people()] * 5 + [darker] * 40
    assert followed(FaceTracker(model), frames) == [(1, 500)]
    with patch.object(Template, "likeness", lambda *_: None):
        assert followed(FaceTracker(model), frames) == [(1, 120), (2, 500)]


def test_an_unbroken_picture_is_one_person_however_poor_the_match(model, people):
    frames = [people(300 + 4 * i, mouth=0.25 * (i % 2)) for i in range(21)]
    with patch.object(Template, "likeness", lambda *_: 0.2):
        faces = list(map(FaceTracker(model).update, frames))
    assert [face and face.person for face in faces] == [1] * 21


def test_each_transition_of_the_state_machine(model, people):
    def states(*shots):
        association, search, seen = Association(), FaceSearch(model), []
        for frame in (frame for frame, count in shots for _ in range(count)):
            association.begin()
            faces = search.everywhere(frame) if frame is not wall else []
            association.identify(faces, frame, dict.fromkeys(association.people[:1]))
            seen.append(association.people[0].state)
        return [state.name for state, _ in groupby(seen)]

    own, other, wall = (people(300, dressed=True), 4), (people(None, 300, dressed=True), 2), people()
    assert states(own, (wall, 5), own) == ["FOLLOWED", "HIDDEN", "FOLLOWED"]
    assert states(own, other, own) == ["FOLLOWED", "ABSENT", "FOLLOWED"]
    assert states(own, (wall, 5), other) == ["FOLLOWED", "HIDDEN", "ABSENT"]
    assert states(own, (wall, HIDDEN_FOR), own) == ["FOLLOWED", "HIDDEN", "ABSENT", "FOLLOWED"]


@pytest.mark.parametrize("seed", range(4))
def test_no_head_and_no_person_is_ever_in_two_slots(model, people, seed):
    rng, slots, boxes, found = np.random.default_rng(seed), FaceSlots(3, model), [None] * 3, 0
    places, is_shown = rng.uniform(100, 540, 2), np.ones(2, bool)
    for _ in range(60):
        places = np.clip(places + rng.normal(0, 20, 2), 60, 580)
        is_shown ^= rng.random(2) < np.where(is_shown, 0.05, 0.3)
        frame = people(*(round(x) if shown else None for x, shown in zip(places, is_shown, strict=True)))
        verdicts = slots.update(frame, boxes)
        boxes = [None if each.drop else each.start or box for each, box in zip(verdicts, boxes, strict=True)]
        faces = [each.face for each in verdicts if each.face]
        assert not any(a.person == b.person or overlap(a.pose, b.pose) for a, b in combinations(faces, 2))
        found += len(faces)
    assert found > 50


def test_a_face_that_turns_up_against_a_head_must_stay_to_get_a_slot(model, people):
    alone, both = (people(300, x, widths=(120, 60)) for x in (None, 410))

    def counts(frames):
        slots = FaceSlots(2, model)
        return [sum(bool(each.face) for each in slots.update(frame, [None] * 2)) for frame in frames]

    assert set(counts(([alone] * 3 + [both] * 8) * 4)) == {1}
    assert counts([alone] + [both] * (PATIENTLY + 10))[-1] == counts([both])[0] == 2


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
