import pytest

from plantroom.etl import LoadRequest, load_gearbox, staging
from plantroom.etl.bundles import load_bundle
from plantroom.etl.staging import stage
from plantroom.schema import connect
from tests.etl.files import query, samples, write_recording


def test_bundle_gives_way_to_a_loader_that_moves_on_behind_its_snapshot(
    server_url, tmp_path, monkeypatch
):
    path = write_recording(tmp_path / "h30hz0.csv", samples(100))
    request, opened = LoadRequest("gearbox", "gearbox", batch_size=10), staging.open_file

    def die(_share):
        raise KeyboardInterrupt

    def open_after_the_rival(*arguments):
        monkeypatch.undo()
        stage(db, path, request)
        return opened(*arguments)

    with connect(server_url) as db:
        with pytest.raises(KeyboardInterrupt):
            stage(db, path, request, die)
        monkeypatch.setattr(staging, "open_file", open_after_the_rival)
        assert load_bundle(db, [path], request) == ([], 1)
        load_gearbox(db, path)
        assert query(db, "SELECT COUNT(*) FROM gearbox") == [(100,)]
