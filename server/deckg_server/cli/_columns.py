"""The `--column` option of every command that reads tables."""

import click

column_option = click.option(
    "--column",
    "headings",
    metavar="NAME=HEADING",
    multiple=True,
    help="The heading of a column that is not recognised, such as place_id=Code.",
)
