import pytest

from plantroom.schema import connect
from tests.plantroom.admin.plant import fill


@pytest.fixture(scope="module")
def plant_url(module_database_url, tmp_path_factory):
    with connect(module_database_url) as db:
        fill(db, tmp_path_factory.mktemp("files"))
    return module_database_url


@pytest.fixture
def plant(plant_url):
    """A filled database on each engine, shared by a module. Leave it as it was."""
    with connect(plant_url) as db:
        yield db
