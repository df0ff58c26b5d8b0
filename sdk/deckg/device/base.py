"""What the parts of `Device` share."""

from pathlib import Path
from typing import Self

from deckg.device import arguments
from deckg.home import DEFAULT_HOME, Home
from deckg.model import Model


class DeviceBase:
    def __init__(self, home: Path | str = DEFAULT_HOME) -> None:
        self._home = Home(arguments.path("home", home))
        self._model = Model(self._home)

    def close(self) -> None:
        self._home.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
