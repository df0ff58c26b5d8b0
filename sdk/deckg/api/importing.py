"""An uploaded history is imported by a process of its own: `python -m deckg.api.importing`.

In a thread, it would hold the interpreter's lock against every other call, and its memory would stay taken.
"""

import os
import subprocess
import sys
from typing import Any

import msgspec

from deckg.api.problems import Problem, ProblemError, ProblemType, problem_of
from deckg.device import Device
from deckg.errors import DecKGError
from deckg.history.importer import Imported
from deckg.owner.arguments import chosen_columns
from deckg.reading.files import TemporaryCopy

_REFUSED = 3  # the exit status with which the output is a `Problem`


class _Job(msgspec.Struct):
    home: bytes
    name: str
    descriptor: int
    options: dict[str, Any]


def import_history(
    device: Device,
    file: TemporaryCopy,
    time_zone: str | None = None,
    day_first: bool | None = None,
    column: tuple[str, ...] = (),
    person: str | None = None,
) -> Imported:
    """Add the visits of another app's file: all or none. Visits that are there already count once.

    The options are for CSV: the zone of times without an offset, the order in dates such as 03/04/2024,
    headings to use (`column=time=Arrived`), and whose rows to take.
    """
    columns = chosen_columns(column)
    options = {"time_zone": time_zone, "day_first": day_first, "columns": columns, "person": person}
    job = msgspec.json.encode(_Job(bytes(device.home), file.name, file.descriptor, options))
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=job, stdout=subprocess.PIPE, pass_fds=[file.descriptor])
    if done.returncode == _REFUSED:
        problem = msgspec.json.decode(done.stdout, type=Problem)
        raise ProblemError(problem.type, problem.message)
    if done.returncode:
        raise ProblemError(ProblemType.INTERNAL, "the import was stopped; it is safe to send the file again")
    return msgspec.json.decode(done.stdout, type=Imported)


def _main() -> None:
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=_Job)
    try:
        with Device(os.fsdecode(job.home)) as device:
            imported = device.import_history(TemporaryCopy(job.name, job.descriptor), **job.options)
    except DecKGError as error:
        sys.stdout.buffer.write(msgspec.json.encode(problem_of(error)))
        sys.exit(_REFUSED)
    sys.stdout.buffer.write(msgspec.json.encode(imported))


if __name__ == "__main__":
    _main()
