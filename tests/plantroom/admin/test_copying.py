import pytest

from plantroom.admin import check_database, copy_database
from plantroom.etl import drop_dataset, load_chiller, load_gearbox, load_table
from plantroom.modeling import load_model, train
from plantroom.schema import connect
from plantroom.schema.errors import PlantroomError
from plantroom.simulation import TARGET, ChillerPlant, Recording
from tests.conftest import ENGINES
from tests.plantroom.admin.plant import change, command, contents, fill, query


class Killed(BaseException):
    pass


def die_at(share):
    def progress(done):
        if done >= share:
            raise Killed

    return progress


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """It has a model, a dropped dataset, and a load that died with a column of its own."""
    folder = tmp_path_factory.mktemp("source")
    with connect(folder / "source.db") as db:
        fill(db, folder)
        train(db, "id3", "gearbox")
        change(db, "UPDATE parameter SET train_ratio = 0.8")
        log = ChillerPlant(900, 5).write(folder / "wider.csv")
        with pytest.raises(Killed):
            load_chiller_dying(db, log)
        (folder / "t.csv").write_text("a,kind\n1,x\n2,y\n")
        load_table(db, folder / "t.csv", "kind", dataset="gone")
        drop_dataset(db, "gone")
        yield db, log


def load_chiller_dying(db, log):
    from plantroom.etl import LoadRequest, load_files

    load_files(db, log, LoadRequest("chiller", batch_size=100), progress=die_at(0.01))


def next_ids(db, folder):
    [result] = load_gearbox(db, Recording(n_samples=300).write(folder / "a.csv"), dataset="x")
    return result.load_id, query(db, "SELECT id FROM dataset WHERE name = 'x'")[0][0]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_copy_and_its_copy_back_hold_every_row_and_reuse_no_id(
    source, engine, new_database, tmp_path
):
    db, log = source
    url, expected = new_database(engine), contents(db)
    copy_database(db, url)
    with connect(url) as there:
        assert contents(there) == expected
        copy_database(there, tmp_path / "back.db")
        # Eight loads and five datasets came before, of which the last are gone.
        assert next_ids(there, tmp_path) == (9, 6)
        assert query(there, "SELECT COUNT(*) FROM chiller_train") == [(480,)]
        assert load_model(there, 1).method == "id3"
        assert load_chiller(there, log, TARGET)[0].status == "loaded"
        assert query(there, "SELECT COUNT(*) FROM chiller") == [(900,)]
        assert [problem for check in check_database(there) for problem in check.problems] == []
    with connect(tmp_path / "back.db") as back:
        assert contents(back) == expected
        assert next_ids(back, tmp_path) == (9, 6)


def test_a_copy_that_died_serves_nobody_and_can_be_run_again(source, database_url):
    db, _ = source
    with pytest.raises(Killed):
        copy_database(db, database_url, die_at(0.95))
    for words in (["status"], ["sql", "SELECT 1"], ["db", "check"], ["db", "upgrade"]):
        result = command(*words, "--db", database_url)
        assert result.exit_code == 1
        assert "copy" in result.stderr
    copy_database(db, database_url)
    with connect(database_url) as there:
        assert contents(there) == contents(db)


def test_a_copy_is_one_snapshot(database_url, tmp_path):
    with connect(database_url) as db:
        load_chiller(db, ChillerPlant(100, 2).write(tmp_path / "a.csv"), TARGET)
        expected, more = contents(db), ChillerPlant(200, 2).write(tmp_path / "b.csv")
        copy_database(db, tmp_path / "copy.db", lambda _: load_chiller(db, more))
        assert query(db, "SELECT COUNT(*) FROM chiller") == [(200,)]
    with connect(tmp_path / "copy.db") as copy:
        assert contents(copy) == expected


def test_a_target_that_holds_anything_is_refused_untouched(source, db, database_url, tmp_path):
    change(db, "CREATE TABLE gearbox (a INT PRIMARY KEY)")
    with pytest.raises(PlantroomError, match="not empty: it has gearbox"):
        copy_database(source[0], database_url)
    change(db, "DROP TABLE gearbox")
    load_chiller(db, ChillerPlant(50, 2).write(tmp_path / "a.csv"), TARGET, dataset="mine")
    before = contents(db)
    with pytest.raises(PlantroomError, match="not empty"):
        copy_database(source[0], database_url)
    with pytest.raises(PlantroomError, match="both the source and the target"):
        copy_database(db, database_url)
    assert contents(db) == before


def test_a_later_copy_stops_an_earlier_one(source, tmp_path):
    db, target, second = source[0], tmp_path / "copy.db", []

    def overtake(_):
        second.append(second or copy_database(db, target))

    with pytest.raises(PlantroomError):
        copy_database(db, target, overtake)
    with connect(target) as there:
        assert contents(there) == contents(db)


def test_the_command_names_what_it_leaves_behind(sqlite_db, sqlite_url, tmp_path):
    change(sqlite_db, "CREATE VIEW mine AS SELECT 1 AS a")
    connect(tmp_path / "copy.db").close()
    result = command("db", "copy", tmp_path / "copy.db", "--db", sqlite_url)
    assert result.exit_code == 0
    assert result.stderr.strip().endswith(": mine")


def test_a_copy_counts_the_rows_that_the_datasets_show(source, tmp_path):
    samples, windows, log, table = 4 * 2048, 4 * 8, 600, 90
    assert copy_database(source[0], tmp_path / "copy.db").rows == samples + windows + log + table
