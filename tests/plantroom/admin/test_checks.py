import json
import sqlite3
import subprocess
import sys

import pytest

from plantroom.admin import check_database
from plantroom.modeling import train
from plantroom.schema import connect
from tests.plantroom.admin.plant import change, command, fill, query


def problems(db):
    return {each.subject: " ".join(each.problems) for each in check_database(db) if each.problems}


def test_status_and_check_of_a_sound_database(plant, plant_url):
    run = train(plant, "id3", "gearbox")
    assert command("db", "check", "--db", plant_url).exit_code == 0
    status = json.loads(command("status", "--json", "--db", plant_url).stdout)
    found = {each["dataset"]: each for each in status["datasets"]}
    sizes = {name: (d["n_files"], d["n_rows"], d["n_train"]) for name, d in found.items()}
    assert sizes["gearbox"] == (4, 8192, 4 * 1433)
    assert sizes["chiller"] == (1, 600, 420)
    assert found["chiller"]["last_ts"] == "2024-01-13 11:30:00"
    assert found["gearbox"]["model"]["run_id"] == run.run_id
    assert (found["plates"]["model"], status["loads"]) == (None, {"loaded": 6})
    assert "2024-01-01 to 2024-01-13" in command("status", "--db", plant_url).stdout


def test_status_imports_nothing_heavy(plant_url):
    words = [sys.executable, "-X", "importtime", "-m", "plantroom", "status", "--db", plant_url]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"pandas", "sklearn", "numpy", "pyarrow", "alembic"}


def test_each_kind_of_damage_is_named(db, database_url, tmp_path):
    fill(db, tmp_path)
    train(db, "id3", "gearbox")
    ids = dict(query(db, "SELECT name, id FROM dataset"))
    [(first,)] = query(db, f"SELECT MIN(id) FROM _data{ids['chiller']}")
    change(
        db,
        f"DELETE FROM _data{ids['chiller']} WHERE id < {first + 3}",
        "UPDATE recording SET n_rows = 2050 WHERE name = 'h30hz0'",
        "UPDATE run_model SET content = SUBSTR(content, 1, 100)",
        "UPDATE file_load SET status = 'loading' WHERE id = 2",
        "DROP VIEW plates_test",
        "DROP VIEW confusion",
    )
    found = problems(db)
    assert "3 of its 600 published rows are missing" in found.pop("dataset chiller")
    assert "h30hz0 has 2,048 rows and should have 2,050" in found.pop("dataset gearbox")
    assert "plates_test cannot be read" in found.pop("dataset plates")
    assert "plantroom unload 2" in found.pop("loads")
    assert "View confusion" in found.pop("views")
    assert "run 1" in found.pop("models").lower()
    assert not found
    assert command("db", "check", "--db", database_url).exit_code == 1


def test_upgrade_mends_what_check_says_it_will(db, database_url, tmp_path):
    fill(db, tmp_path)
    change(db, "DELETE FROM parameter", "DROP VIEW load_history", "DROP VIEW chiller")
    found = problems(db)
    assert {"parameter", "views", "dataset chiller"} <= set(found)
    assert all("plantroom db upgrade" in problem for problem in found.values())
    assert command("db", "upgrade", "--db", database_url).exit_code == 0
    assert problems(db) == {}


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("DELETE FROM dataset WHERE name = 'plates'", "has rows for dataset 4, which is gone"),
        ("UPDATE dataset_span SET n_rows = n_rows + 4294967296", "published twice"),
        ("DROP TABLE _data3", "_data3, is missing"),
        ("UPDATE file_load SET rejected = 2", "rejected 2 lines, but rejected_row has 0"),
    ],
)
def test_damage_by_another_client_is_found(damage, said, tmp_path):
    with connect(tmp_path / "plant.db") as db:
        fill(db, tmp_path)
        client = sqlite3.connect(tmp_path / "plant.db", isolation_level=None)
        client.execute(damage)
        client.close()
        assert said in " ".join(problems(db).values())
