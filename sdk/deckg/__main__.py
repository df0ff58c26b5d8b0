"""The `deckg` command's process."""

import gc
import os


def main() -> None:
    # A device's arrays are too small to share among threads, and each thread costs memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # imports make no garbage worth searching for
    from deckg import cli

    gc.freeze()
    gc.enable()
    cli.main()


if __name__ == "__main__":
    main()
