"""The evaluation's own reading and scoring, and the tracker's floors on real video.

Tracking amplifies rounding, so figures differ between processors, and each floor leaves room for that.
"""

from itertools import islice

import cv2
import numpy as np
import pytest
from tracker.absence import FRAMES_NEEDED, all_trials, long_absence, slow_fade
from tracker.accuracy import auc, one_pass, wrongly_found, wrongly_lost
from tracker.data import read_sequences
from tracker.rigs import holds
from tracker.switches import SWITCHED_OFF

from mien.stages.errors import InputError
from mien.stages.tgpr import Tracker


def write_sequence(folder, truth, pictures=2):
    (folder / "img").mkdir(parents=True)
    (folder / "groundtruth_rect.txt").write_bytes(truth.encode())
    for number in range(1, pictures + 1):
        cv2.imwrite(str(folder / "img" / f"{number}.png"), np.full((16, 16), number % 256, np.uint8))


@pytest.mark.parametrize(
    "text",
    [
        "1,2,8,8\n5,2,8,8\n",
        "1\t2\t8\t8\r\n5 2 8 8",
        '\ufeffBoxes\n\nx;y;w;h\n"1";2;8;8.0\n;;;\n5; 2; 8; 8\n\n',
    ],
)
def test_reads_truth_as_people_save_it(tmp_path, text):
    write_sequence(tmp_path / "Toy", text)
    (tmp_path / "sequences.csv").write_text("My sequences\n\nSplit;SEQUENCE;Attributes\nTune;toy;sv OCC\n")
    (sequence,) = read_sequences(tmp_path)
    assert (sequence.name, sequence.split, sequence.attributes) == ("Toy", "tune", ("SV", "OCC"))
    assert sequence.truth.tolist() == [[0, 1, 8, 8], [4, 1, 8, 8]]
    assert [frame[0, 0].tolist() for frame in sequence.frames()] == [[1, 1, 1], [2, 2, 2]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,8,8\n5,2,8\n", "line 2"),
        ("n/a,2,8,8\n5,2,8,8\n", "line 1"),
        ("nan,2,8,8\n5,2,8,8\n", "first box"),
        ("1,2,8,8\n", "2 frames .* but 1 boxes"),
        ("", "no sequence"),
    ],
)
def test_names_what_is_wrong_with_a_sequence(tmp_path, text, cause):
    write_sequence(tmp_path, text)
    with pytest.raises(InputError, match=cause):
        list(read_sequences(tmp_path)[0].frames())


def test_david_starts_at_its_first_labelled_picture(tmp_path):
    write_sequence(tmp_path / "David", "1,2,8,8\n5,2,8,8\n", pictures=301)
    assert [frame[0, 0, 0] for frame in read_sequences(tmp_path)[0].frames()] == [300 % 256, 301 % 256]


def test_scores_hold_the_last_box_while_lost(tmp_path):
    class Blind:
        def init(self, frame, box):
            pass

        def update(self, frame):
            return False, (0, 0, 0, 0)

    write_sequence(tmp_path, "1,2,8,8\n5,2,8,8\n0,0,0,0\n", pictures=3)
    run = one_pass(read_sequences(tmp_path)[0], {"blind": Blind})["blind"]
    assert run.overlaps == pytest.approx([1, 1 / 3])
    assert run.distances.tolist() == [0, 4]
    assert auc([run]) == pytest.approx((20 + 7) / 42)


def test_accuracy_on_real_sequences(data):
    runs = [one_pass(sequence, {"": Tracker})[""] for sequence in read_sequences(data / "tracking")]
    assert auc(runs) > 0.63
    assert wrongly_found(runs) < 0.03
    assert wrongly_lost(runs) < 0.02


def test_absences_in_real_sequences_and_what_the_process_adds(data):
    sequences = read_sequences(data / "tracking")
    (lost, back), (lost_without, _) = (
        np.mean(
            [(trial.called_lost, trial.back) for trial in all_trials(make, sequences, paused=True)], axis=0
        )
        for make in (Tracker, SWITCHED_OFF["mien, GP off"])
    )
    assert lost > 0.92
    assert back > 0.8
    assert lost > lost_without + 0.1


def test_a_target_that_changed_while_hidden_is_mostly_found_again(data):
    trials = all_trials(Tracker, read_sequences(data / "tracking"), paused=False)
    assert np.mean([trial.called_lost for trial in trials]) > 0.9
    assert np.mean([trial.back for trial in trials]) > 0.68


def test_what_is_taken_for_a_long_hidden_target_is_soon_called_lost(data):
    long = [each for each in read_sequences(data / "tracking") if len(each.truth) >= 240]
    assert np.mean([long_absence(Tracker, each) for each in long]) >= 0.75


def test_the_process_catches_a_slow_fade(data):
    clips = [
        (list(islice(each.frames(), FRAMES_NEEDED)), each.truth)
        for each in read_sequences(data / "tracking")[::2]
    ]
    lost, lost_without = (
        np.mean([slow_fade(make, *clip) for clip in clips])
        for make in (Tracker, SWITCHED_OFF["mien, GP off"])
    )
    assert lost > 0.6
    assert lost > lost_without + 0.3


def test_the_network_holds_targets_that_bend_and_turn(data):
    hard = [each for each in read_sequences(data / "tracking") if each.name in ("Dog", "Girl", "Woman")]
    makers = {name: SWITCHED_OFF[name] for name in ("mien, GP off", "mien, GP and network off")}
    passes = [one_pass(each, makers) for each in hard]
    on, off = (auc([runs[name] for runs in passes]) for name in makers)
    assert on > off + 0.1


def test_every_rig_is_held_at_its_size(data):
    results = dict(holds(data / "rigs"))
    assert len(results) == 10
    for name, (held, astray, width) in results.items():
        assert held >= 0.95 and astray <= 0.01 and abs(width - 1) <= 0.15, name
