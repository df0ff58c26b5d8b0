import click

from deckg_server.cli.federate import deploying, recommending, simulating


@click.group(
    commands=[
        deploying.check,
        deploying.init,
        deploying.plan,
        deploying.coordinate,
        deploying.member,
        deploying.recover,
        recommending.recommend,
        simulating.simulate,
        simulating.study,
    ],
    context_settings={"show_default": True},
)
def federate() -> None:
    """Train one model with other institutions, without pooling check-ins (FedGRec)."""
