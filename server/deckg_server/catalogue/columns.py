"""The columns of the operator's tables: which heading holds which, and how ids are read from one."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from deckg.errors import InputError
from deckg.reading.headings import Names, key, recognise
from deckg.reading.table import Rows, Table


def ids_in(rows: Rows, column: str) -> list[str]:
    """None may be empty. If all are written like 17.0, a spreadsheet or pandas has taken them for numbers."""
    ids = rows.filled(column)
    if all(text.endswith(".0") and text[:-2].isdigit() for text in ids):
        return [text[:-2] for text in ids]
    return ids


class ChosenColumns:
    """Choices such as `place_id=Shop number`. Each holds in every table that has that column and heading.

    A choice with no heading, such as `time=`, leaves the column unread.
    """

    def __init__(self, choices: Iterable[str] = ()) -> None:
        self._unused: dict[tuple[str, str], None] = {}
        for choice in choices:
            column, equals, heading = choice.partition("=")
            if not equals:
                raise InputError(f"--column takes NAME=HEADING, such as name=Title, and not {choice[:60]!r}")
            self._unused[column.strip(), heading.strip()] = None
        self._choices = list(self._unused)
        self._offered: dict[str, None] = {}

    def table(self, path: Path, names: Names, needs: Sequence[Sequence[str]], *, max_lines: int) -> Table:
        wanted: Names = {heading: () for column, heading in self._choices if column in names and heading}
        header = Table(path, {**wanted, **names}, [()], max_lines=max_lines).header if wanted else []
        return Table(path, names, needs, max_lines=max_lines, chosen=self._among(header, names))

    def headings(self, header: Sequence[str], names: Names) -> dict[str, str]:
        """The heading of each column, for records that are no lines of a `Table`."""
        chosen = self._among(header, names)
        others = [heading for heading in header if heading not in chosen.values()]
        usual = {column: others[position] for column, position in recognise(others, names).items()}
        return {column: heading for column, heading in (usual | chosen).items() if heading}

    def leaves_out(self, column: str) -> bool:
        return (column, "") in self._choices

    def pass_over(self, names: Names) -> None:
        """A table with these columns was read by an earlier run, so choices for it are no slips."""
        self._unused = {choice: None for choice in self._unused if choice[0] not in names}

    def check_all_used(self) -> None:
        """Call it once every table is read, so that a slip in a choice does not pass unseen."""
        for column, heading in self._unused:
            if column not in self._offered:
                known = ", ".join(self._offered) or "none, since no table is read"
                raise InputError(f"there is no column called {column!r} to choose; there are {known}")
            raise InputError(f"no table has the heading {heading!r} that was chosen for {column}")

    def _among(self, header: Sequence[str], names: Names) -> dict[str, str]:
        self._offered |= dict.fromkeys(names)
        spelled = {key(heading): heading for heading in header} | {"": ""} if self._choices else {}
        chosen = {}
        for column, heading in self._choices:
            if column in names and key(heading) in spelled:
                chosen[column] = spelled[key(heading)]
                self._unused.pop((column, heading), None)
        return chosen
