import os
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.config import Config
from alembic.script import ScriptDirectory

from plantroom.schema import Database, connect, get_split, upgrade
from plantroom.schema.engines import run_sql
from plantroom.schema.errors import PlantroomError
from plantroom.schema.versions import HEAD

CHECKOUT = Path(__file__).parents[2]


def execute(url, *statements):
    with Database(url) as db, db.write() as conn:
        for statement in statements:
            run_sql(conn, statement)


def structure(url):
    with connect(url) as db, db.read() as conn:
        found = sa.inspect(conn)
        tables = {
            name: (
                [{**column, "type": repr(column["type"])} for column in found.get_columns(name)],
                found.get_pk_constraint(name)["constrained_columns"],
                sorted(map(repr, found.get_unique_constraints(name))),
                sorted(map(repr, found.get_check_constraints(name))),
                sorted(map(repr, found.get_foreign_keys(name))),
            )
            for name in found.get_table_names()
        }
        return tables, sorted(found.get_view_names())


def test_migrations_build_what_a_first_use_builds(database_factory):
    migrated = database_factory()
    assert upgrade(migrated) == (None, HEAD)
    assert structure(migrated) == structure(database_factory())


def test_head_is_the_newest_migration():
    assert ScriptDirectory.from_config(Config(CHECKOUT / "alembic.ini")).get_heads() == [HEAD]


def test_plain_alembic_upgrades_from_the_checkout(sqlite_url):
    command = [sys.executable, "-m", "alembic", "upgrade", "head"]
    subprocess.run(command, cwd=CHECKOUT, env=os.environ | {"PLANTROOM_DB": sqlite_url}, check=True)
    with Database(sqlite_url) as db:
        assert get_split(db).train_ratio == 0.7


@pytest.mark.parametrize("mend", [upgrade, lambda url: connect(url).close()])
def test_set_up_that_died_halfway_is_finished(database_url, mend):
    connect(database_url).close()
    execute(database_url, "DELETE FROM plantroom_version", "DROP TABLE parameter")
    mend(database_url)
    with Database(database_url) as db:
        assert get_split(db).train_ratio == 0.7


@pytest.mark.parametrize(("version", "remedy"), [("0000", "db upgrade"), ("9999", "newer")])
def test_other_format_is_refused_with_its_remedy(sqlite_url, version, remedy):
    connect(sqlite_url).close()
    execute(sqlite_url, f"UPDATE plantroom_version SET version_num = '{version}'")
    with pytest.raises(PlantroomError, match=remedy):
        connect(sqlite_url)


@pytest.mark.parametrize("use", [connect, upgrade])
def test_another_applications_table_is_not_taken_over(database_url, use):
    execute(database_url, "CREATE TABLE parameter (x INTEGER)")
    with pytest.raises(PlantroomError, match="already has parameter"):
        use(database_url)
