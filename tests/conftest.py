"""Fixtures for every suite: real databases, real data, and a fence around the user's own."""

import contextlib
import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.servers import FLAVOURS, QUICK_SETTINGS, Galera, NotInstalled, Server

ENGINES = ("sqlite", *FLAVOURS)
MISSING = "not on this machine: "

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def missing(reason):
    """Skip for want of an engine or of real data. CI must have them all, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(f"CI may not skip this test. {reason}", pytrace=False)
    pytest.skip(MISSING + reason)


def pytest_addoption(parser):
    parser.addoption("--galera", action="store_true", help="also run the Galera cluster tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "galera: needs a three-node cluster (make test-galera)")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "galera" in getattr(item, "fixturenames", ()):
            item.add_marker("galera")
    if config.option.galera or "galera" in config.option.markexpr:
        return
    config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("galera")])
    items[:] = [item for item in items if not item.get_closest_marker("galera")]


def pytest_terminal_summary(terminalreporter):
    reasons = (report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    counts = Counter(reason.partition(MISSING)[2] for reason in reasons if MISSING in reason)
    for reason, count in sorted(counts.items()):
        terminalreporter.write_line(f"Skipped {count} tests. {reason}.", yellow=True)
    if not counts:
        terminalreporter.write_line("No test was skipped for want of an engine or of real data.")


@contextlib.contextmanager
def _private_user_data(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANTROOM_DB", f"sqlite:///{folder / 'plantroom.db'}")
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _fence_shared_fixtures(tmp_path_factory):
    """Module- and session-scoped fixtures run before a test's own fence is up."""
    with _private_user_data(tmp_path_factory.mktemp("user")):
        yield


@pytest.fixture(autouse=True)
def _fence_each_test(tmp_path_factory):
    with _private_user_data(tmp_path_factory.mktemp("user")):
        yield


@pytest.fixture(scope="session")
def servers():
    """`servers("mysql")` is the session's shared Server, started on first use."""
    started = {}

    def server(flavour):
        if flavour not in started:
            try:
                started[flavour] = stack.enter_context(Server(flavour, QUICK_SETTINGS[flavour]))
            except NotInstalled as error:
                missing(str(error))
        return started[flavour].start()  # an earlier test may have killed it

    with contextlib.ExitStack() as stack:
        yield server


@contextlib.contextmanager
def _fresh_database(engine, servers, tmp_path_factory):
    if engine == "sqlite":
        yield f"sqlite:///{tmp_path_factory.mktemp('sqlite') / 'test.db'}"
        return
    url = servers(engine).create_database()
    yield url
    servers(engine).drop_database(url)


@pytest.fixture
def new_database(servers, tmp_path_factory):
    """`new_database("mysql")` is the URL of one more empty database, dropped after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda engine: stack.enter_context(_fresh_database(engine, servers, tmp_path_factory))


@pytest.fixture(params=ENGINES)
def database_url(request, new_database):
    """An empty database on each engine."""
    return new_database(request.param)


@pytest.fixture
def sqlite_url(new_database):
    return new_database("sqlite")


@pytest.fixture(params=FLAVOURS)
def server(request, servers):
    """Each shared Server: the one behind `server_url`. A test may kill or restart it."""
    return servers(request.param)


@pytest.fixture
def server_url(server, new_database):
    """An empty database on MySQL and on MariaDB."""
    return new_database(server.flavour)


@pytest.fixture(scope="module", params=ENGINES)
def database_factory(request, servers, tmp_path_factory):
    """Per engine, `database_factory()` is the URL of an empty database that lasts the module."""
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(_fresh_database(request.param, servers, tmp_path_factory))


@pytest.fixture(scope="module")
def module_database_url(database_factory):
    """One database per engine and module, for suites that load once and test many times."""
    return database_factory()


def _connected(url):
    from plantroom.schema import connect

    with connect(url) as database:
        yield database


@pytest.fixture
def db(database_url):
    yield from _connected(database_url)


@pytest.fixture
def sqlite_db(sqlite_url):
    yield from _connected(sqlite_url)


@pytest.fixture(scope="session")
def galera_cluster():
    try:
        cluster = Galera()
    except NotInstalled as error:
        missing(str(error))
    with cluster:
        yield cluster


@pytest.fixture
def galera(galera_cluster):
    """A synced three-node cluster. Nodes that an earlier test killed have rejoined."""
    return galera_cluster.start()


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public sensor files that PLANTROOM_REFERENCE_DATA names."""
    folder = os.environ.get("PLANTROOM_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        missing("Real data is absent: set PLANTROOM_REFERENCE_DATA to its folder")
    return Path(folder).resolve()
