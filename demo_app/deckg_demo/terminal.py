"""The town's story as text."""

import textwrap

from deckg.cli.console import columns, show
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg_demo.survey import PICKS, Guess
from deckg_demo.town import Town


def say(*paragraphs: str) -> None:
    show(None, False, [line for text in paragraphs for line in (*textwrap.wrap(text, 100), "")])


async def tell(town: Town) -> None:
    """Play every step of an open town. The server is switched off as soon as the devices have joined."""
    if town.circle < MIN_CIRCLE:
        say(f"These owners accept a circle of {town.circle}; a device's default is at least {MIN_CIRCLE}.")
    for number, (name, step) in enumerate(town.steps.items(), 1):
        say(f"{number}. {step.title}. {step.detail}")
        await town.play(name)
        if name == "join":
            first = town.surveyor.survey().residents[0]
            _show_picks(f"New places for {first.name}, alone:", first.alone)
            await town.switch_server(False)
            say("The server is switched off. The rest needs none.")
    survey = town.surveyor.survey()
    _show_picks(f"New places for {first.name}, with the tally:", survey.residents[0].now)
    if survey.alone is not None:
        say(
            f"Of the new places that these generated residents visit later, their {PICKS} best picks held "
            f"{survey.alone:.1%} before the exchange, and {survey.now:.1%} after it."
        )


def _show_picks(title: str, guesses: list[Guess]) -> None:
    rows = ((guess.name, guess.reason, "(goes there later)" * guess.right) for guess in guesses)
    show(None, False, [title, *(f"  {line}" for line in columns(rows)), ""])
