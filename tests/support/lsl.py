"""A real LSL inlet for a process of its own, and a config that keeps liblsl on loopback."""

import json
import os
import secrets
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


if __name__ == "__main__":
    listen(sys.argv[1], sys.argv[2:])
