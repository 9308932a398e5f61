def measure(frame, state):
    """The mean brightness of the target's box. Try `mien demo --step brightness:measure`."""
    target = state["target"]
    if not target["found"]:
        return None
    x, y, w, h = (round(target[name]) for name in "xywh")
    return {"brightness": frame[max(y, 0) : y + h, max(x, 0) : x + w].mean()}
