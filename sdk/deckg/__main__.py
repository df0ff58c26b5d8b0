"""The `deckg` command's process."""

import os

from deckg import process


def main() -> None:
    # A device's arrays are too small to share among threads, and each thread costs memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    process.run("deckg.cli")


if __name__ == "__main__":
    main()
