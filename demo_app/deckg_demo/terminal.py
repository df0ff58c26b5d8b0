"""The town's story as text."""

from deckg.cli.console import columns, show
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg_demo.residents import Resident
from deckg_demo.survey import PICKS
from deckg_demo.town import Town

SHOWN = 5


def say(*lines: str) -> None:
    show(None, False, lines)


async def tell(town: Town) -> None:
    """Play every step of an open town. The server is switched off as soon as the devices have joined."""
    if town.circle < MIN_CIRCLE:
        say(f"These owners accept a circle of {town.circle}; a device's default is at least {MIN_CIRCLE}.")
    for name, step in town.steps.items():
        await town.play(name)
        say(f"{step.title} ({step.done} of them). {step.detail}.")
        if name == "join":
            _show_picks(town.residents[-1], "alone")
            await town.switch_server(False)
            say("The server is switched off.")
    _show_picks(town.residents[-1], "with the tally")
    if recall := town.surveyor.survey().recall:
        say(
            f"Of the new places that these generated residents visit later, their top {PICKS} held "
            f"{recall[0]:.1%} before the exchange, and {recall[-1]:.1%} after it."
        )


def _show_picks(resident: Resident, when: str) -> None:
    picks = resident.device.recommend(SHOWN, new_only=True)
    rows = (
        (
            pick.place.name or pick.place.id,
            pick.reason,
            "(goes there later)" * (pick.place.id in resident.held_back),
        )
        for pick in picks
    )
    say("", f"New places for {resident.name}, {when}:", *(f"  {line}" for line in columns(rows)), "")
