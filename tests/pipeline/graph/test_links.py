"""Packets are plain data, and a link carries them by reference or as bytes."""

import copy
import os
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scenes
from support.processes import untimed
from support.scenes import BOX

from mien.pipeline import replay, track
from mien.pipeline.graph import links, wiring
from mien.pipeline.messages.encoding import decode, encode
from mien.pipeline.messages.packet import Frame, Packet
from mien.pipeline.messages.shared_memory import OutOfReach, new_shared_memory


def mean_level(frame, state):
    return {"level": frame.mean()}


def eventful_face():
    """It is lost, found again, and then changes size."""
    pairs = scenes.face_pairs(80)
    pairs[20:35] = [(t, np.zeros_like(image)) for t, image in pairs[20:35]]
    return pairs[:70] + [(t, image[:200, :, 0]) for t, image in pairs[70:]]


@pytest.mark.parametrize("boxes", [None, [BOX, (10, 10, 40, 40)]], ids=["face", "boxes"])
def test_every_hop_in_encoded_form_gives_the_same_messages(boxes, monkeypatch, tmp_path):
    def messages(name):
        pairs = scenes.object_pairs(80) if boxes else eventful_face()
        list(track(pairs, boxes=boxes, steps=[mean_level], record=tmp_path / name))
        return untimed(body for topic, body in replay(tmp_path / name) if not topic.startswith("status"))

    by_reference, kinds = messages("reference.mcap"), set()
    monkeypatch.setattr(wiring, "MemoryLink", links.EncodedLink)
    monkeypatch.setattr(links, "encode", lambda item, _: (kinds.add(type(item)), encode(item))[1])
    assert messages("encoded.mcap") == by_reference and len(by_reference) > 160
    assert kinds == ({Packet, dict} if boxes else {Packet, dict, list})


def still_holds(before, after):
    if isinstance(before, dict):
        return all(still_holds(value, after[key]) for key, value in before.items())
    if isinstance(before, list):
        return all(map(still_holds, before, after)) and len(after) >= len(before)
    return before == after


def test_no_step_changes_what_an_earlier_one_wrote(monkeypatch):
    def written(packet):
        values = {each.name: getattr(packet, each.name) for each in fields(Packet)}
        frame = packet.frame and vars_of(packet.frame)
        return copy.deepcopy({name: value for name, value in values.items() if value} | {"frame": frame})

    def vars_of(frame):
        return {each.name: getattr(frame, each.name) for each in fields(Frame)} | {
            "image": frame.image.tobytes()
        }

    def watched(name, step):
        def call(packet):
            before = written(packet)
            step(packet)
            assert still_holds(before, written(packet)), name
            seen.add(name)

        return call

    seen, join = set(), wiring.Graph.join
    monkeypatch.setattr(
        wiring.Graph,
        "join",
        lambda graph, capture, steps: join(
            graph, capture, {name: watched(name, steps[name]) for name in steps}
        ),
    )
    list(track(eventful_face(), steps=[mean_level]))
    assert seen == {edge.receiver for edge in wiring.FORWARD} - {"caller"}


@given(st.integers(16, 400), st.integers(16, 400), st.sampled_from([1, 3]))
def test_pixels_cross_whole_and_writable(height, width, channels):
    image = np.random.default_rng(height).integers(256, size=(height, width, channels), dtype=np.uint8)
    frame = decode([bytes(part) for part in encode(Packet(Frame(7, 0.25, image)))]).frame
    assert (frame.number, frame.t) == (7, 0.25) and frame.image.flags.writeable
    np.testing.assert_array_equal(frame.image, image)


@given(st.lists(st.binary(max_size=40), min_size=1, max_size=3), st.integers(0, 400), st.integers(0, 255))
def test_other_bytes_decode_or_raise_value_error(noise, place, value):
    header, pixels = encode(Packet(Frame(0, 0.0, np.zeros((16, 16, 1), np.uint8))))
    changed = bytearray(header)
    changed[place % len(changed)] = value
    for parts in (noise, [changed, pixels], [header], [header, pixels[1:]]):
        try:
            assert isinstance(decode(parts), Packet) and parts[0] is changed
        except ValueError as error:
            assert "mien" in str(error)


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="this Python has no memfd")
def test_shared_memory_spares_the_socket_and_opens_only_to_its_own_token():
    image, shared_memory = scenes.object_frame(0), new_shared_memory()
    (header,) = encode(Packet(Frame(0, 0.0, image)), shared_memory)
    taken = decode([header]).frame.image
    *_, token = shared_memory.put(np.zeros_like(image))
    np.testing.assert_array_equal(taken, image)
    with pytest.raises(OutOfReach):
        decode([header.replace(token, bytes(len(token)))])
