"""The ``split`` command."""

from dataclasses import asdict
from typing import Any

import click

from plantroom.cli.output import next_step, note, print_json, print_table
from plantroom.cli.shell import db_option, json_option, open_database


@click.command()
@click.option("--ratio", type=float, metavar="R", help="The share of rows to train on.")
@click.option("--train-size", type=int, metavar="N", help="Train on exactly N rows.")
@click.option("--test-size", type=int, metavar="N", help="Test on exactly N rows.")
@click.option("--all-rows", is_flag=True, help="Drop the sizes, and keep the ratio.")
@click.option("--order", type=click.Choice(["time", "random"]), help="Which rows train.")
@click.option("--seed", type=int, metavar="N", help="The seed for samples and random order.")
@json_option
@db_option
def split(as_json: bool, **changes: Any) -> None:
    """Show or change the train/test split of every dataset.

    One size gives the other through the ratio, and both sizes give the ratio.

    \b
    Example:
      plantroom split --train-size 20000 --test-size 3000
    """
    from plantroom.schema.parameter import get_split, set_split, split_sizes

    db = open_database()
    changing = any(value is not None and value is not False for value in changes.values())
    now = set_split(db, **changes) if changing else get_split(db)
    sizes = split_sizes(db)
    if as_json:
        print_json({**asdict(now), "test_size": now.test_size, "datasets": sizes})
    else:
        click.echo(f"Split: {now.describe()}")
        rows = [(s.dataset, f"{s.n_rows:,}", f"{s.n_train:,}", f"{s.n_test:,}") for s in sizes]
        print_table(["dataset", "rows", "train", "test"], rows)
    for size in sizes:
        if size.short:
            note(f"{size.dataset} has too few labelled rows for these sizes. It serves those.")
    if now.split_order == "random":
        note("Random order puts a test row's neighbours in training, which flatters a time series.")
    next_step("train --help")


COMMANDS: list[click.Command] = [split]
