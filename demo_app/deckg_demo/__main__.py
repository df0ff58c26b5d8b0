"""The `deckg-demo` command's process."""

import os

from deckg import process


def main() -> None:
    # A town's arrays are too small to share among threads, which would only spin beside its devices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    process.run("deckg_demo.cli")


if __name__ == "__main__":
    main()
