import random
import shutil

import pytest

from plantroom.schema import connect
from tests.etl import faults
from tests.etl.faults import Scene, survive
from tests.etl.files import query


@pytest.fixture(scope="module", params=[faults.gearbox_work, faults.chiller_work])
def job(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    work = request.param(folder)
    return work, faults.clean_contents(work, folder)


def test_killed_load_resumes_without_duplicates(job, database_url):
    survive(Scene(job[0], database_url), faults.kill_loader, random.Random(1), job[1])


def test_racing_loaders_store_each_row_once(job, database_url):
    survive(Scene(job[0], database_url), None, random.Random(2), job[1])


def test_load_carries_on_after_a_dropped_connection(job, server, server_url):
    survive(Scene(job[0], server_url, server), faults.drop_connections, random.Random(3), job[1])


def test_load_resumes_after_a_server_crash(job, server, server_url):
    survive(Scene(job[0], server_url, server), faults.crash_server, random.Random(4), job[1])


def test_load_resumes_after_a_full_disk(job, tmp_path):
    with faults.small_disk(tmp_path / "disk", 32) as disk:
        if disk is None:
            pytest.skip("Filling a disk needs the right to mount one.")
        work, url = job[0], f"sqlite:///{disk / 'plant.db'}"
        connect(url).close()
        # The room runs out some batches into the first file, however quick the machine is.
        ballast = disk / "ballast"
        ballast.write_bytes(bytes(shutil.disk_usage(disk).free - 1_200_000))
        assert "Free some disk space" in faults.finish(work.start(url, "--jobs", "1"), (1,))
        ballast.unlink()
        with connect(url) as db:
            [(key, status, batches)] = query(db, "SELECT id, status, batches FROM file_load")
            assert status == "loading" and batches > 0
            faults.finish(work.start(url))
            assert query(db, f"SELECT status FROM file_load WHERE id = {key}") == [("loaded",)]
        assert work.contents(url) == job[1]


def test_no_row_is_lost_when_a_galera_node_dies_under_two_loaders(job, galera):
    work, expected = job
    urls = galera.create_database()
    reader = faults.Reader(urls[2], work.kind)
    reader.start()
    survivor, victim = work.start(urls[0]), work.start(urls[1])
    reader.wait_for(faults.STEPS // 2, survivor)
    galera.nodes[1].kill()
    faults.finish(survivor), faults.finish(victim, (0, 1))
    reader.done.set()
    galera.start()
    assert reader.counts <= work.whole_counts
    assert [work.contents(url) for url in urls] == [expected] * 3
