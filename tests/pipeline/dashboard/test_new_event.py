"""A kind of event is one detector and one row, and every output follows."""

import json
import sys

import pandas as pd
from mcap.reader import make_reader
from playwright.sync_api import expect
from support.browsers import address_of

TURNS = """
class Turns:
    begin = None

    def update(self, t, yaw):
        if yaw > 3 and self.begin is None:
            self.begin = t
        elif yaw < 0 and self.begin is not None:
            begin, self.begin = self.begin, None
            return [{"kind": "head_turn", "begin_t": begin, "end_t": t, "back_deg": -1.25}]
        return []

    def finish(self):
        return []
"""
MIEN_WITH_THE_ROW = """
import importlib.util, sys
source = importlib.util.spec_from_file_location("mien.stages.behaviour.detectors", sys.argv.pop(1))
table = sys.modules[source.name] = importlib.util.module_from_spec(source)
source.loader.exec_module(table)
table.DETECTORS += (
    table.EventDetector(
        "turns:Turns", ("yaw",), {"head_turn": "#123456"}, "neck",
        fields={"back_deg": float}, details="back to {back_deg:.2f}°",
    ),
)
from mien.pipeline.commands.cli import main
main()
"""


def test_one_row_reaches_the_schema_the_summary_the_report_and_the_page(face_video, start, page, tmp_path):
    from mien.stages.behaviour import detectors

    (tmp_path / "turns.py").write_text(TURNS)
    program = [sys.executable, "-c", MIEN_WITH_THE_ROW, detectors.__file__]
    run = start("run", face_video, "--frames", 40, "--record", "r.mcap", "--events", "e.csv", program=program)
    assert "2 head_turn" in run.finish()
    assert pd.read_csv(tmp_path / "e.csv").query("kind == 'head_turn'").back_deg.tolist() == [-1.25] * 2
    with (tmp_path / "r.mcap").open("rb") as file:
        schemas = {each.name: each.data for each in make_reader(file).get_summary().schemas.values()}
    fields = json.loads(schemas["mien.Event"])["properties"]
    assert "head_turn" in fields["kind"]["examples"] and "back_deg" in fields
    start("report", "r.mcap", "--out", "r.svg", program=program).finish()
    assert all(
        each in (tmp_path / "r.svg").read_text("utf-8") for each in ("head_turn (2)", "neck", "#123456")
    )
    page.goto(address_of(start("view", "r.mcap", program=program)))
    expect(page.locator("#connection")).to_have_text("Recording, paused")
    page.keyboard.press("End")
    expect(page.locator("#events li", has_text="head turn back to \N{MINUS SIGN}1.25°, 0.")).to_have_count(2)
