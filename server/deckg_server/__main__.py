"""The `deckg-server` command's process."""

from deckg import process


def main() -> None:
    process.run("deckg_server.cli")


if __name__ == "__main__":
    main()
