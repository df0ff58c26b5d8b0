"""What all of DecKG's commands share: one-line errors, argument types and output."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import click
import msgspec

from deckg.errors import DecKGError
from deckg.text import tidy

FILE = click.Path(dir_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class OneLineErrors(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DecKGError as error:
            raise click.ClickException(tidy(str(error))) from error


class Commands(OneLineErrors, click.Group):
    pass


class _Position(click.ParamType[tuple[float, float]]):
    name = "LAT,LON"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, float]:
        try:
            lat, lon = map(float, value.split(","))
        except ValueError:
            self.fail(f"{value!r} is not a position such as 60.17,24.94", param, ctx)
        return lat, lon


class _Time(click.ParamType[datetime]):
    name = "TIME"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        from deckg.reading.times import parse_time

        try:
            return parse_time(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


POSITION, TIME = _Position(), _Time()


def show(data: object, as_json: bool, lines: Iterable[str]) -> None:
    """Print `data` as JSON, or else `lines`, with nothing in them that a terminal would obey."""
    if as_json:
        click.echo(msgspec.json.encode(data).decode())
    else:
        for line in lines:
            click.echo("".join(character if character.isprintable() else " " for character in line))


def columns(rows: Iterable[Iterable[object]]) -> list[str]:
    """Lines in which the rows' cells stand under one another. None is an empty cell."""
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(c.ljust(w) for c, w in zip(row, widths, strict=True) if w).rstrip() for row in cells]
