"""A real LSL inlet for a process of its own, and a config that keeps liblsl on loopback."""

import json
import os
import secrets
import struct
import sys
import time


def on_loopback(folder, port):
    """The environment for both ends. `port` is the first of the few that they use and ask.

    An inlet that has searched for some seconds holds seven of them, and each outlet needs one more.
    """
    (folder / "lsl.cfg").write_text(
        f"[ports]\nIPv6 = disable\nMulticastPort = {port}\nBasePort = {port + 1}\nPortRange = 16\n"
        "AllowRandomPorts = 0\n"
        "[multicast]\nResolveScope = machine\nMachineAddresses = {127.0.0.1}\nListenAddress = 127.0.0.1\n"
        "Interfaces = {127.0.0.1}\n"
        f"[lab]\nKnownPeers = {{127.0.0.1}}\nSessionID = {secrets.token_hex(4)}\n[log]\nlevel = -2\n"
    )
    return os.environ | {"LSLAPICFG": str(folder / "lsl.cfg")}


def listen(out, names):
    """Says "ready" on standard error, and writes what each stream sent once it has ended."""
    import pylsl

    inlets = [
        pylsl.StreamInlet(pylsl.resolve_byprop("name", name, timeout=120)[0], recover=False) for name in names
    ]
    streams = {}
    for name, inlet in zip(names, inlets, strict=True):
        info = inlet.info()
        inlet.open_stream()
        described = {
            "type": info.type(),
            "labels": info.get_channel_labels(),
            "units": info.get_channel_units(),
            "types": info.get_channel_types(),
            "rate": info.nominal_srate(),
            "xml": info.as_xml(),
        }
        streams[name] = described | {"samples": [], "times": []}
    readings = [(time.time(), pylsl.local_clock(), time.time()) for _ in range(20)]
    before, clock, after = min(readings, key=lambda each: each[2] - each[0])
    print("ready", file=sys.stderr, flush=True)
    try:
        while True:
            for stream, inlet in zip(streams.values(), inlets, strict=True):
                samples, times = inlet.pull_chunk(timeout=0.01)
                stream["samples"] += samples
                stream["times"] += [each - clock + (before + after) / 2 for each in times]
    except pylsl.util.LostError:
        with open(out, "w") as file:  # noqa: PTH123
            json.dump(streams, file)


def write_xdf(path, stream):
    """One stream of doubles, as LabRecorder stores it: the inlet's own XML, and each sample with its time."""
    number = struct.pack("<I", 1)
    samples = b"".join(
        struct.pack(f"<Bd{len(values)}d", 8, t, *values)
        for t, values in zip(stream["times"], stream["samples"], strict=True)
    )
    chunks = [
        (1, b"<info><version>1.0</version></info>"),
        (2, number + stream["xml"].encode()),
        (3, number + struct.pack("<BI", 4, len(stream["times"])) + samples),
    ]
    path.write_bytes(
        b"XDF:" + b"".join(struct.pack("<BIH", 4, len(body) + 2, tag) + body for tag, body in chunks)
    )


def analyse_with_mne(name):
    """Prints the rate, the mean and spread of target_x after a band-pass, and the shape of one epoch."""
    import numpy as np
    from mne_lsl.lsl import StreamInfo, StreamOutlet
    from mne_lsl.stream import EpochsStream, StreamLSL

    cue_info = StreamInfo("cues", "stim", 1, 0, "int16", "cues")
    cue_info.set_channel_names(["cue"])
    outlet = StreamOutlet(cue_info)
    stream = StreamLSL(4, name=name).connect(timeout=120).pick(["target_x", "target_y"])
    stream.filter(0.5, 5, picks="all")
    cues = StreamLSL(10, name="cues").connect(timeout=120)
    epochs = EpochsStream(
        stream, 5, None, "cue", cues, tmin=-0.2, tmax=0.5, baseline=None, picks="all"
    ).connect()
    while stream.n_new_samples < 60:
        time.sleep(0.05)
    while not epochs.n_new_epochs:
        outlet.push_sample(np.ones(1, "int16"))
        time.sleep(1)
    x = stream.get_data(winsize=4 / 3, picks="target_x")[0]
    print(json.dumps([stream.info["sfreq"], x.mean(), x.std(), epochs.get_data(1).shape]), flush=True)
    os._exit(0)


if __name__ == "__main__":
    analyse_with_mne(sys.argv[2]) if sys.argv[1] == "mne" else listen(sys.argv[1], sys.argv[2:])
