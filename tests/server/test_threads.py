import os
import subprocess
import sys

import pytest

COUNTING_THREADS = """
import os, runpy, sys
try:
    runpy.run_module(sys.argv.pop(1), run_name="__main__")
finally:
    import numpy, threadpoolctl
    threads = max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
    print(threads, os.environ["OMP_WAIT_POLICY"], file=sys.stderr)
"""


@pytest.mark.parametrize("package", ["deckg", "deckg_server", "deckg_demo"])
def test_a_command_starts_no_threads_that_would_spin_beside_other_work(package):
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "OPENBLAS_"))}
    command = [sys.executable, "-c", COUNTING_THREADS, package, "--help"]
    assert subprocess.run(command, capture_output=True, env=plain).stderr.split() == [b"1", b"PASSIVE"]
