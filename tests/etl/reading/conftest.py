import pytest

from tests.etl.reading.loaded import load


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Write text or bytes to a file and read it whole."""
    path = tmp_path_factory.mktemp("reading") / "log.csv"

    def read(content, kind="chiller", **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, kind, **options)

    return read
