"""The `deckg-server` command's process."""

import os

from deckg import process


def main() -> None:
    # By default the threads of NumPy and torch spin while they wait for each other. Beside other work
    # that takes up to ten times the CPU time. Torch's can be told to sleep, and NumPy's cannot.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    process.run("deckg_server.cli")


if __name__ == "__main__":
    main()
