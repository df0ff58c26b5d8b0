"""A temporary folder for secrets, which does not outlive a process that is killed."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from deckg.files import locking

_PREFIX = ".deckg-scratch-"
_REMOVE_AT_END_OF_INPUT = ("/bin/sh", "-c", 'trap "" HUP INT TERM; read -r _; rm -rf -- "$0"')


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A process of its own removes it once this one lets go of their pipe, however that comes about.

    After a power cut, the next one in `parent` removes it.
    """
    for abandoned in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), locking(abandoned, wait=False):
            shutil.rmtree(abandoned)
    folder = Path(tempfile.mkdtemp(dir=parent, prefix=_PREFIX)).absolute()
    remover = [*_REMOVE_AT_END_OF_INPUT, str(folder)]
    with locking(folder), subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True):
        yield folder
