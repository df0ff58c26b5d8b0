"""The town's story, in words for a newcomer. Each term is explained where it first comes up."""

from dataclasses import dataclass


@dataclass
class Chapter:
    title: str
    detail: str
    total: int  # devices that take part
    done: int = 0
    started: bool = False
    ended: bool = False
    needs_server: bool = False  # it cannot go on while the server is off


def chapters(size: int, circle: int, couple: list[str]) -> dict[str, Chapter]:
    return {
        "join": Chapter(
            "Devices join",
            "Each device gets the town's places from the server, and learns alone from its owner's visits. "
            "To ask for more data, it names decoys: places drawn at random, in place of its owner's own.",
            size,
        ),
        "meet": Chapter(
            "Neighbours appear",
            "The devices find each other on the local network. They say nothing about any place.",
            size,
        ),
        "pair": Chapter(
            "Two friends pair",
            f"{' and '.join(couple)} trust each other, and choose to let their two devices see each other's "
            "places. Nobody else's device ever shows its places to anyone.",
            2,
        ),
        "circle": Chapter(
            "A circle counts",
            f"A circle is a group of devices, here {circle}, that count each place's visitors together. Each "
            "sends a masked input: its list of places, scrambled with random numbers that cancel out only "
            "when the lists are added up.",
            circle,
        ),
        "spread": Chapter(
            "The tally spreads",
            "The tally is that total, with random noise added to blur any one person's visits. It passes "
            "from device to device, and each one learns from it what the town likes.",
            size,
        ),
    }
