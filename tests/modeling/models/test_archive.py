"""The stored format. The format1 files were written once and must stay readable as they are."""

import json
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantroom.modeling.models.archive import from_bytes, to_bytes
from plantroom.schema.errors import PlantroomError

SVR = Path(__file__).with_name("format1_svr.zip").read_bytes()
ID3 = Path(__file__).with_name("format1_id3.zip").read_bytes()


def with_member(content, name, member):
    changed = BytesIO()
    with zipfile.ZipFile(BytesIO(content)) as old, zipfile.ZipFile(changed, "w") as new:
        for path in old.namelist():
            new.writestr(path, member if path == name else old.read(path))
    return changed.getvalue()


def test_a_format_1_svr_still_gives_the_law_that_it_learnt():
    model = from_bytes(SVR)
    load, lift = np.array([[200, 300, 400], [20, 15, 18]])
    expected = 100 + (load - 100) / 4 + (lift - 10) * 50 / 15
    assert [each.header for each in model.inputs] == ["Load", "Lift"]
    np.testing.assert_allclose(model.predict_matrix(np.column_stack([load, lift])), expected, 0.03)
    assert model.limits.usable(np.array([0.0, 150, 9999])).tolist() == [False, True, False]
    assert str(model.extent.period[0]) == "2024-01-01 00:00:00"


def test_a_format_1_tree_still_sorts_by_width():
    model = from_bytes(ID3)
    places = model.predict_matrix(np.array([[0, 2.0], [np.nan, 12], [0, 22]]))
    assert [model.classes[place] for place in places] == ["small", "medium", "large"]


def test_extras_survive_and_writing_is_repeatable():
    model = from_bytes(ID3)
    model.extras["sample"] = {"limit": 0.1 + 0.2}, {"table": np.eye(2, dtype=np.float32)}
    again = from_bytes(to_bytes(model))
    assert again.extras["sample"][0] == {"limit": 0.30000000000000004}
    np.testing.assert_array_equal(
        again.extras["sample"][1]["table"], np.eye(2, dtype="f"), strict=True
    )
    assert to_bytes(again) == to_bytes(model)


def test_a_newer_format_asks_for_a_newer_plantroom():
    with pytest.raises(PlantroomError, match=r"format 2.*newer plantroom"):
        from_bytes(with_member(ID3, "model.json", json.dumps({"format": 2})))


def test_an_array_of_objects_is_never_unpickled():
    pickled = BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    with pytest.raises(PlantroomError, match=r"damaged.*allow_pickle"):
        from_bytes(with_member(ID3, "predictor/cuts.npy", pickled.getvalue()))


@given(st.integers(0, len(ID3) - 1), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(place, flip):
    content = bytearray(ID3)
    content[place] ^= flip
    try:
        model = from_bytes(bytes(content))
    except PlantroomError as error:
        assert "damaged" in str(error)
    else:
        assert to_bytes(model) == to_bytes(from_bytes(ID3))
