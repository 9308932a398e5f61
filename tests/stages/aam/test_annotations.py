import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.stages.aam.training.annotations import read_annotations, read_asf, read_pts, write_pts
from mien.stages.errors import InputError

POINTS = [[10, 20.5], [30, 20], [20, 40]]
PTS = "version: 1\nn_points:  3\n{\n11 21.5\n31 21\n21 41\n}\n"
ASF = (
    "# points\n3\n\n0 \t4 \t0.1 \t0.41 \t0 \t0 \t1\n0 4 0.3 0.4 1 0 2\n0 4 0.2 0.8 2 1 2\n# host\n01 a.jpg\n"
)
XML = """<dataset><images><image file='a.jpg'>
<box><part name='10' x='20' y='40'/><part name='1' x='10' y='20.5'/><part name='2' x='30' y='20'/></box>
<box/><box ignore='1'><part name='1' x='0' y='0'/></box></image></images></dataset>"""


def folder(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path


@pytest.mark.parametrize(("name", "text"), [("a.pts", PTS), ("A.PTS", PTS), ("a.asf", ASF), ("all.xml", XML)])
@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", " \n\n")],
)
def test_every_format_gives_the_same_zero_based_points(tmp_path, name, text, saved):
    folder(tmp_path, {name: saved(text), "a.jpg": "", "._a.pts": b"\0"})
    for source in (tmp_path, tmp_path / name):
        (face,) = read_annotations(source)
        assert face.image == tmp_path / "a.jpg"
        np.testing.assert_allclose(face.pixels(50, 100), POINTS)


@pytest.mark.parametrize(
    "text", [PTS.replace(" ", ","), PTS.replace(" ", ";"), PTS.upper(), "My face\n" + PTS]
)
def test_pts_as_people_type_it(tmp_path, text):
    np.testing.assert_allclose(read_pts(folder(tmp_path, {"a.pts": text}) / "a.pts"), POINTS)


@given(st.lists(st.tuples(st.floats(-99, 9999), st.floats(-99, 9999)), min_size=1, max_size=80))
def test_written_points_read_back(tmp_path_factory, points):
    path = tmp_path_factory.getbasetemp() / "round.pts"
    write_pts(path, np.array(points))
    np.testing.assert_allclose(read_pts(path), points, atol=1e-3)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no landmarks"),
        ({"b.pts": PTS}, "b.pts has no image"),
        ({"a.pts": PTS, "a.png": ""}, "could belong to a.jpg or a.png"),
        ({"a.pts": PTS.replace("21 41\n", "")}, "a.pts declares 3 points but holds 2"),
        ({"a.pts": PTS.replace("21.5", "21,5")}, "a.pts, line 4"),
        ({"a.pts": PTS.replace("21.5", "nan")}, "a.pts, line 4"),
        ({"a.pts": PTS.encode("utf-16")}, "a.pts is not UTF-8"),
        ({"a.pts": "1 2\n"}, "a.pts has no 'n_points:'"),
        ({"a.pts": "n_points: 1\n1 2"}, "a markup needs 3"),
        (
            {"a.pts": PTS, "a.asf": ASF, "c.jpg": "", "c.pts": "n_points: 1\n1 2"},
            "c.pts has 1 points, but most",
        ),
        ({"a.asf": ASF.replace("0.", "0,")}, "a.asf must give x and y as shares"),
        ({"a.asf": ""}, "a.asf does not start"),
        ({"a.xml": XML[:-3]}, "a.xml as XML"),
        ({"a.xml": XML.replace("a.jpg", "gone.jpg")}, "gone.jpg, which does not exist"),
        ({"a.xml": XML.replace(" ignore='1'", "")}, "a box of a.jpg has other parts"),
    ],
)
def test_a_fault_names_its_file(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_annotations(folder(tmp_path, files | {"a.jpg": ""}))


def test_files_from_other_tools(data):
    assert read_asf(data / "formats/ten_columns.asf").shape == (73, 2)
    assert read_pts(data / "formats/menpo/tongue.pts")[0] == pytest.approx((323.77, 672.85))
    faces = read_annotations(data / "formats/imglab/training_with_face_landmarks.xml")
    assert (len(faces), faces[0].points[0].tolist()) == (18, [201, 107])
