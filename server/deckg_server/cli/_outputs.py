"""The files that a long command will write."""

from pathlib import Path

from deckg.errors import InputError


def check_outputs(outputs: dict[str, Path | None], inputs: list[Path | None]) -> None:
    """Before the run, which can take minutes."""
    taken = {path.resolve() for path in inputs if path}
    for name, path in outputs.items():
        if path is None:
            continue
        if not path.absolute().parent.is_dir():
            raise InputError(f"there is no folder {path.parent} to write the {name} in")
        if path.resolve() in taken:
            raise InputError(f"the {name} would overwrite {path}, which this command also uses")
        taken.add(path.resolve())
