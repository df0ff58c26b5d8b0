"""What a city is built from. It remembers this in city.toml, which its operator may edit."""

from pathlib import Path
from typing import Annotated
from zoneinfo import available_timezones

import msgspec
import tomlkit
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from deckg.errors import InputError
from deckg.files import read_at_most
from deckg.pack.hours import countries
from deckg_server.vocabulary.languages import check_languages

FORMAT = 1
MAX_BYTES = 16 << 20

_NEW_FILE = f"""\
# What `deckg-server build` makes this city from. Edit it, or give the options of the same names:
# places, bbox, overrides, triples, columns, prior, checkins, sensitive, vouch, time_zone, country,
# languages and seed.
# A relative path starts from this folder.
format = {FORMAT}
"""


class BuildOptions(Struct, frozen=True, forbid_unknown_fields=True):
    places: tuple[str, ...] = ()  # the sources, in order of precedence
    bbox: str | None = None
    overrides: str | None = None
    triples: str | None = None
    columns: tuple[str, ...] = ()  # NAME=HEADING
    prior: str | None = None
    checkins: str | None = None  # read by one build only
    sensitive: tuple[str, ...] = ()  # categories
    sensitive_places: tuple[str, ...] = ()  # ids
    vouch: tuple[str, ...] = ()  # categories
    time_zone: str | None = None
    country: str | None = None
    languages: tuple[str, ...] = ()  # codes; found from the places if there are none
    seed: Annotated[int, Meta(ge=0, le=2**32)] | None = None

    def __post_init__(self) -> None:
        if self.time_zone and self.time_zone not in available_timezones():
            raise InputError(f"{self.time_zone[:60]!r} is no time zone; give one such as Europe/Helsinki")
        if self.country and self.country.upper() not in countries().values():
            raise InputError(f"{self.country[:60]!r} is no country's code; give two letters such as FI")
        check_languages(self.languages)

    @property
    def files(self) -> list[str]:
        """Those that every build reads."""
        return [name for name in (*self.places, self.overrides, self.triples, self.prior) if name]

    def updated(self, given: "BuildOptions") -> "BuildOptions":
        """What is given replaces what is remembered, but adds to the lists of what is sensitive or not."""
        changes = {name: value for name, value in asdict(given).items() if value not in (None, ())}
        for name in changes.keys() & {"sensitive", "sensitive_places", "vouch"}:
            changes[name] = tuple(dict.fromkeys(getattr(self, name) + changes[name]))
        return replace(self, **changes)


def read_options(path: Path) -> BuildOptions:
    """Empty ones if there is no such file."""
    values = _document(path).unwrap()
    if (found := values.pop("format", None)) != FORMAT:
        if isinstance(found, int) and found > FORMAT:
            raise InputError(f"{path} has format {found} and this release reads {FORMAT}; upgrade deckg")
        raise InputError(f"{path} lacks the line `format = {FORMAT}`")
    try:
        return msgspec.convert(values, BuildOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not valid: {error}") from error


def edited(path: Path, before: BuildOptions, after: BuildOptions) -> bytes:
    """The file with the options that differ. The operator's other lines and comments stay as they are."""
    document = _document(path)
    for name, value in asdict(after).items():
        if value != getattr(before, name):
            item = tomlkit.item(value)
            document[name] = item.multiline(len(item) > 3) if isinstance(item, Array) else item
    try:
        return tomlkit.dumps(document).encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{path} can only remember names that are UTF-8; rename the file") from error


def _document(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(
            read_at_most(path, MAX_BYTES).decode("utf-8-sig") if path.exists() else _NEW_FILE
        )
    except (TOMLKitError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error
