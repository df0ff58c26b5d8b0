"""The argument that every command on a city takes."""

from pathlib import Path

import click

city_argument = click.argument("city", type=click.Path(file_okay=False, path_type=Path))
