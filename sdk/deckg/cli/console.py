"""What all of DecKG's commands share: one-line errors, argument types and output."""

import codecs
import dataclasses
import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from deckg.errors import DecKGError, InputError
from deckg.text import tidy

F = TypeVar("F", bound=Callable[..., None])

FILE = click.Path(dir_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def words_argument(name: str, *, required: bool = True) -> Callable[[F], F]:
    """Text that needs no quotes around it, such as a place's name. None if it is left out."""
    return click.argument(
        name,
        nargs=-1,
        required=required,
        metavar=name.upper() if required else f"[{name.upper()}]",
        callback=lambda context, parameter, words: " ".join(words) if words else None,
    )


class OneLineErrors(click.Command):
    """With `--json`, an error is printed where the data would be, as the API gives it."""

    def main(self, args: Sequence[str] | None = None, *others: Any, **options: Any) -> Any:
        args = None if args is None else list(args)
        given = sys.argv[1:] if args is None else args
        if "--json" not in takewhile(lambda word: word != "--", given):
            return super().main(args, *others, **options)
        options["standalone_mode"] = False
        try:
            sys.exit(super().main(args, *others, **options))
        except click.ClickException as error:
            from deckg.api.problems import problem_of

            cause = error.__cause__
            if not isinstance(cause, DecKGError):
                cause = InputError(error.format_message())
            show(problem_of(cause), True, ())
            sys.exit(error.exit_code)
        except click.Abort:
            sys.exit("Aborted!")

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


class _Time(click.ParamType[datetime | time]):
    name = "TIME"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime | time:
        from deckg.reading.values import parse_time

        try:
            time_of_day = re.fullmatch(r"\d\d?(:\d\d){1,2} ?([ap]m)?|\d\d? ?[ap]m", value, re.IGNORECASE)
            return parse_time(f"2000-01-01 {value}").time() if time_of_day else parse_time(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


POSITION, TIME = _Position(), _Time()


def show(data: object, as_json: bool, lines: Iterable[str]) -> None:
    """Print `data` as JSON, or else `lines`, with nothing in them that a terminal would obey."""
    if as_json:
        click.echo(_json(data))
    else:
        for line in lines:
            click.echo("".join(character if character.isprintable() else " " for character in line))


def _json(data: object) -> str:
    """Where the terminal has no UTF-8, letters are escaped, and not lost."""
    text = msgspec.json.encode(data).decode()
    if codecs.lookup(getattr(sys.stdout, "encoding", None) or "utf-8").name == "utf-8":
        return text
    return re.sub(r"[^\x00-\x7f]+", lambda letters: json.dumps(letters[0])[1:-1], text)


def facts(status: Any) -> list[str]:
    """A line for each field of a dataclass."""

    def in_words(value: object) -> object:
        return "none" if value is None else ("no", "yes")[value] if isinstance(value, bool) else value

    return columns(
        (name.replace("check_in", "check-in").replace("_", " ").capitalize(), in_words(value))
        for name, value in dataclasses.asdict(status).items()
    )


def columns(rows: Iterable[Iterable[object]]) -> list[str]:
    """Lines in which the rows' cells stand under one another. None is an empty cell."""
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(c.ljust(w) for c, w in zip(row, widths, strict=True) if w).rstrip() for row in cells]
