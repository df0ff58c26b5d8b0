"""How a command sets up the process that it owns. The library never calls this."""

import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def run(module: str) -> None:
    """Import a module, and call its `main`."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # should another install have upgraded onnxruntime past our cap
    # Threads that spin while they wait for one another multiply the CPU time when other programs are running.
    # Those of torch can be told to sleep, and those of NumPy cannot.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack the letters of a name
    with _importing():
        from deckg import runtime

        main = importlib.import_module(module).main
    runtime.around_import = _without_onnxruntimes_warnings
    try:
        main()
    except (KeyboardInterrupt, ImportError) as error:  # a compiled library turns the one into the other
        if not any(isinstance(one, KeyboardInterrupt) for one in (error, error.__cause__, error.__context__)):
            raise
        sys.exit("Aborted!")


@contextmanager
def _importing() -> Iterator[None]:
    """Nothing has begun yet, so Ctrl-C may end the process at once, and there is no garbage to search for."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:  # and not ignored, as in a shell's background job
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGINT, handler)


@contextmanager
def _without_onnxruntimes_warnings() -> Iterator[None]:
    """On a Pi it complains of graphics cards while it loads, before its logging can be set."""
    if sys.stderr is None:
        yield
        return
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    terminal = os.dup(2)
    with os.fdopen(reading, "rb") as held_back:
        try:
            os.dup2(writing, 2)
            os.close(writing)
            yield
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
            os.set_blocking(reading, False)  # a process that another thread started may hold the pipe still
            lines = (held_back.read() or b"").splitlines(keepends=True)
            with suppress(OSError):
                os.write(2, b"".join(line for line in lines if not _is_noise(line)))


def _is_noise(line: bytes) -> bool:
    return b"[W:onnxruntime:" in line or line.strip() == b"\x1b[m"
