"""What a running process has used so far, from Linux's /proc."""

import os
from contextlib import suppress
from pathlib import Path


def as_users_run_it() -> dict[str, str]:
    """This process's environment, without its limits on threads."""
    return {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    return _field(pid, "status", "VmHWM") / 1024


def childrens_peak_mib(pid: int) -> float:
    """Of the largest process that it has started and that still runs, or 0."""
    peaks = [0.0]
    for other in (int(folder.name) for folder in Path("/proc").glob("[0-9]*")):
        with suppress(OSError, StopIteration):  # it has ended meanwhile
            if _field(other, "status", "PPid") == pid:
                peaks.append(peak_mib(other))
    return max(peaks)


def file_mib(pid: int) -> float:
    """Of its memory now, the pages of libraries and mapped files, which the system can take back."""
    return _field(pid, "status", "RssFile") / 1024


def bytes_written(pid: int) -> int:
    """To files, by calls or through mappings. Sockets use other calls, which do not count."""
    return max(_field(pid, "io", "wchar"), _field(pid, "io", "write_bytes"))


def _field(pid: int, file: str, name: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))
