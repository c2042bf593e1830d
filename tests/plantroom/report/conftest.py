import pytest

from plantroom.report import write_report
from plantroom.schema import connect
from tests.plantroom.report.plants import fill


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    """A SQLite database with every kind of result, and its runs. Tests only read it."""
    folder = tmp_path_factory.mktemp("filled")
    with connect(folder / "plant.db") as db:
        yield db, fill(db, folder)


@pytest.fixture(scope="session")
def page(filled, tmp_path_factory):
    return write_report(filled[0], tmp_path_factory.mktemp("page") / "report.html")
