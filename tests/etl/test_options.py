import pytest

from plantroom.etl import load_chiller
from plantroom.schema.errors import UsageError
from tests.etl.files import write_log


@pytest.mark.parametrize(
    ("option", "value"), [("timezone", "Mars/Base"), ("encoding", "klingon"), ("encoding", "hex")]
)
def test_an_unknown_zone_or_encoding_is_a_usage_error(sqlite_db, tmp_path, option, value):
    log = write_log(tmp_path / "a.csv", ["kw"], [[0, 1.5]])
    with pytest.raises(UsageError, match=f"--{option} '{value}'"):
        load_chiller(sqlite_db, log, "kw", **{option: value})
