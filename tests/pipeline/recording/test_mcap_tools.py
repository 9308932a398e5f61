"""MCAP's own tools accept what mien writes."""

import json
import shutil
import struct
import subprocess
from collections import Counter
from itertools import takewhile
from pathlib import Path

import pytest
from mcap.opcode import Opcode
from mcap.reader import NonSeekingReader, make_reader
from mcap.records import Channel, DataEnd, Message, Schema
from mcap.stream_reader import StreamReader
from support.processes import mien

SUPPORT = Path(__file__).parents[2] / "support"


@pytest.fixture(params=["recording", "export"])
def path(request, face_recording, tmp_path):
    if request.param == "recording":
        return face_recording
    mien("export", face_recording, "--out", tmp_path / "f.mcap")
    return tmp_path / "f.mcap"


def opcodes_in(data):
    place = 8
    while place < len(data) - 8:
        opcode, length = struct.unpack_from("<BQ", data, place)
        place += 9 + length
        yield opcode


def test_nothing_is_there_that_mcap_doctor_warns_of(path):
    """Its rules, from its Go and Rust sources. The second also warns of private records."""
    assert set(opcodes_in(path.read_bytes())) <= set(Opcode) - {Opcode.MESSAGE}
    with path.open("rb") as file:
        stream = StreamReader(file, validate_crcs=True).records
        records = list(takewhile(lambda each: not isinstance(each, DataEnd), stream))
        file.seek(0)
        summary = make_reader(file).get_summary()
    header = records[0]
    assert header.library and not header.profile
    for kind, listed in ((Channel, summary.channels), (Schema, summary.schemas)):
        assert [each for each in records if isinstance(each, kind)] == list(listed.values())
    messages = [each for each in records if isinstance(each, Message)]
    times, counted = [each.log_time for each in messages], summary.statistics
    assert times == sorted(times)
    assert (counted.message_start_time, counted.message_end_time) == (times[0], times[-1])
    assert counted.channel_message_counts == Counter(each.channel_id for each in messages)


def test_the_readers_for_python_and_node_get_every_message(path):
    if not (shutil.which("node") and (SUPPORT / "node_modules").is_dir()):
        pytest.skip("needs Node.js, and `npm install` in tests/support")
    counts = json.loads(subprocess.check_output(["node", SUPPORT / "count_messages.mjs", path]))
    for reader in (make_reader, NonSeekingReader):
        with path.open("rb") as file:
            counts.append(sum(1 for _ in reader(file, validate_crcs=True).iter_messages()))
    assert len(counts) == 4 and len(set(counts)) == 1 and counts[0] > 100
