"""A small plant with awkward text in it, and ways to look at a database from outside."""

import csv
from datetime import date
from decimal import Decimal

import sqlalchemy as sa
from click.testing import CliRunner

from plantroom.cli import main
from plantroom.etl import load_chiller, load_gearbox, load_table
from plantroom.schema.engines import run_sql
from plantroom.simulation import TARGET, ChillerPlant, write_gearbox

AWKWARD = ["=1+1", 'say "hi"', "it's", "`tick`", "100%s", "a;b", "冷水机组", "#tag", "2024-01-02"]


def fill(db, folder):
    """Load 4 recordings of 2,048 rows, a log of 600 rows and a table of 90."""
    load_gearbox(db, write_gearbox(folder / "gearbox", 4, 2048))
    load_chiller(db, ChillerPlant(600, 4).write(folder / "log.csv"), TARGET)
    plates = folder / "100% 'plates'; 钢.csv"
    with plates.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["=width", "温度 (%)", "kind"])
        writer.writerows([i / 7, "" if i == 3 else i % 9, AWKWARD[i % 9]] for i in range(90))
    load_table(db, plates, "kind", dataset="plates")


def command(*words, **options):
    """Run the command line in this process. Anything but a clean exit raises."""
    return CliRunner().invoke(main, [str(w) for w in words], catch_exceptions=False, **options)


def query(db, sql):
    with db.read() as conn:
        return [tuple(row) for row in run_sql(conn, sql)]


def change(db, *statements):
    with db.write() as conn:
        for statement in statements:
            run_sql(conn, statement)


def contents(db):
    """Every row of every table, spelt alike for all engines."""

    def plain(cell):
        return (
            str(cell) if isinstance(cell, date) else float(cell) if type(cell) is Decimal else cell
        )

    found = {}
    with db.read() as conn:
        inspector = sa.inspect(conn)
        for table in inspector.get_table_names():
            key = ", ".join(inspector.get_pk_constraint(table)["constrained_columns"]) or "1"
            rows = run_sql(conn, f"SELECT * FROM {table} ORDER BY {key}").mappings()
            found[table] = [{name: plain(cell) for name, cell in row.items()} for row in rows]
    return found
