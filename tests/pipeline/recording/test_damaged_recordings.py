"""A damaged recording gives every whole chunk, and says that it is damaged."""

import os
import shutil
from pathlib import Path

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from support import scenes
from support.processes import mien, read_jsonl

from mien.pipeline import track
from mien.pipeline.messages.packet import CutShort
from mien.pipeline.recording.chunks import BEFORE_BODY, HEAD
from mien.pipeline.recording.reader import Recording

FIXTURES = Path(__file__).parents[2] / "fixtures"


class Subject:
    """A recording, with where its chunks are and which frames each holds, by the mcap library."""

    def __init__(self, path):
        self.path, self.data = path, path.read_bytes()
        with path.open("rb") as file:
            reader = make_reader(file)
            self.chunks = reader.get_summary().chunk_indexes
            self.frames = [
                (each.log_time, msgpack.unpackb(each.data)["frame"])
                for _, channel, each in reader.iter_messages()
                if channel.topic.startswith("frame/")
            ]

    def overwritten(self, place, data):
        path = self.path.with_name("hurt.mcap")
        path.write_bytes(self.data[:place] + data + self.data[place + len(data) :])
        return path

    def frames_outside(self, begin, end):
        """Of the chunks that have no byte in this range."""
        whole = [
            each
            for each in self.chunks
            if each.chunk_start_offset >= end or each.chunk_start_offset + each.chunk_length <= begin
        ]
        return [
            n for t, n in self.frames if any(c.message_start_time <= t <= c.message_end_time for c in whole)
        ]


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    video = scenes.write_video(folder / "v.avi", scenes.object_pairs(75), codec="mpeg4")
    list(track(video, boxes=[scenes.BOX], record=folder / "r.mcap"))
    return Subject(folder / "r.mcap")


def read(path):
    frames, said = [], None
    try:
        for packet in Recording(path).packets(pictures=False):
            frames += (state["frame"] for state in packet.states)
    except CutShort as cut:
        said = str(cut)
    return frames, said


@settings(max_examples=150)
@given(st.floats(0, 1), st.sampled_from([1, 9, 100, 4096, 10**6]), st.sampled_from([0, 5, 15, 0xFF]))
def test_whatever_is_overwritten_every_whole_chunk_is_read_and_any_loss_is_named(ours, share, length, byte):
    first = ours.chunks[0].chunk_start_offset
    place = first + int(share * (len(ours.data) - first))
    frames, said = read(ours.overwritten(place, bytes([byte]) * min(length, len(ours.data) - place)))
    assert set(frames) >= set(ours.frames_outside(place, place + length)) and frames == sorted(set(frames))
    assert said or frames == list(range(75))


@pytest.mark.parametrize("chunk", [0, 2, -1])
def test_zeros_from_any_byte_of_a_chunks_head_are_named(ours, chunk):
    start = ours.chunks[chunk].chunk_start_offset
    for place in range(start, start + HEAD.size):
        frames, said = read(ours.overwritten(place, bytes(100)))
        assert frames == ours.frames_outside(place, place + 100) and "damaged" in said, place - start


@pytest.mark.parametrize("of_index", [False, True])
def test_a_length_that_takes_in_the_next_chunk_does_not_hide_it(ours, of_index):
    own, after = ours.chunks[1], ours.chunks[3]
    place = own.chunk_start_offset + own.chunk_length * of_index
    length = after.chunk_start_offset - place - BEFORE_BODY
    frames, said = read(ours.overwritten(place + 1, length.to_bytes(8, "little")))
    assert frames == ours.frames_outside(place, place + BEFORE_BODY) and "damaged" in said


@pytest.mark.parametrize("chunk", [0, 2, -1])
def test_a_changed_opcode_loses_nothing_and_is_named(ours, chunk):
    for opcode in {*range(18), 0x80, 0xFF} - {6}:
        frames, said = read(ours.overwritten(ours.chunks[chunk].chunk_start_offset, bytes([opcode])))
        assert frames == list(range(75)) and "damaged" in said, opcode


def test_no_opcode_of_an_index_invents_or_hides_a_frame(ours):
    place = ours.chunks[1].chunk_start_offset + ours.chunks[1].chunk_length
    for opcode in range(256):
        assert read(ours.overwritten(place, bytes([opcode])))[0] == list(range(75)), opcode


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("format*/*.mcap")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_older_recordings_are_read_past_damage_too(path, tmp_path):
    old = Subject(shutil.copy(path, tmp_path / "old.mcap"))
    place = old.chunks[0].chunk_start_offset + 70
    frames, said = read(old.overwritten(place, bytes(4)))
    assert sorted(set(frames)) == old.frames_outside(place, place + 4) and "damaged" in said


@pytest.mark.parametrize("chunk", [0, 2])
def test_every_command_goes_on_past_a_lost_chunk_and_says_so_once(ours, chunk, tmp_path):
    place = ours.chunks[chunk].chunk_start_offset + 70
    path, kept = ours.overwritten(place, bytes(4)), ours.frames_outside(place, place + 4)
    commands = ["replay --out s.jsonl --out s.mp4", "run --out again.jsonl", "export --out f.mcap"]
    for command in commands if chunk else commands[1:2]:
        assert mien(*command.split(), path, cwd=tmp_path).stderr.count("is damaged after byte") == 1
    assert not chunk or [each["frame"] for each in read_jsonl(tmp_path / "s.jsonl")] == kept
    again = read_jsonl(tmp_path / "again.jsonl")
    assert len(again) >= len(kept) - 12 and again[-1]["frame"] == 74 and again[-1]["target"]["found"]
    assert "cannot be verified" in mien("replay", path, "--verify", expect=1).stderr


@pytest.mark.parametrize("chunked", [False, True])
def test_a_recording_that_another_tool_has_rewritten_is_not_damaged(ours, chunked, tmp_path):
    with ours.path.open("rb") as old, (tmp_path / "r.mcap").open("wb") as new:
        reader, writer = make_reader(old), Writer(new, compression=CompressionType.NONE, use_chunking=chunked)
        writer.start()
        for each in reader.iter_metadata():
            writer.add_metadata(each.name, each.metadata)
        for each in reader.get_summary().channels.values():
            writer.register_channel(each.topic, each.message_encoding, 0)
        for *_, each in reader.iter_messages():
            writer.add_message(each.channel_id, each.log_time, each.data, each.publish_time, each.sequence)
        writer.finish()
    assert read(tmp_path / "r.mcap") == (list(range(75)), None)


def test_a_seek_follows_the_channels_that_another_tool_has_renumbered(ours, tmp_path):
    with ours.path.open("rb") as old, (tmp_path / "r.mcap").open("wb") as new:
        reader, writer = make_reader(old), Writer(new, chunk_size=20_000)
        writer.start()
        for each in reader.iter_metadata():
            writer.add_metadata(each.name, each.metadata)
        kept = [each for each in reader.get_summary().channels.values() if "video" not in each.topic]
        ids = {each.topic: writer.register_channel(each.topic, each.message_encoding, 0) for each in kept}
        for _, channel, each in reader.iter_messages(topics=list(ids)):
            writer.add_message(ids[channel.topic], each.log_time, each.data, each.log_time, each.sequence)
        writer.finish()
    packets = Recording(tmp_path / "r.mcap").packets(2, pictures=False)
    assert [state["frame"] for packet in packets for state in packet.states] == list(range(60, 75))


def test_a_file_with_neither_its_first_chunk_nor_its_end_gives_the_rest(ours):
    place, end = ours.chunks[0].chunk_start_offset + 70, ours.chunks[-1].chunk_start_offset
    os.truncate(path := ours.overwritten(place, bytes(4)), end)
    frames, said = read(path)
    assert len(frames) > 50 and said
    assert frames == [each for each in ours.frames_outside(end, len(ours.data)) if each > 0]
