"""The `deckg-demo` command's process."""

from deckg import process


def main() -> None:
    process.run("deckg_demo.cli")


if __name__ == "__main__":
    main()
