"""The `deckg` command's process."""

from deckg import process


def main() -> None:
    process.run("deckg.cli")


if __name__ == "__main__":
    main()
