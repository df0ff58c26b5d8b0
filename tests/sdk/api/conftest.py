from contextlib import AsyncExitStack

import pytest

from deckg.api import Site, serve
from tests.sdk.api.calling import Caller


@pytest.fixture
async def url(device):
    async with serve(device, Site(port=0)) as url:
        yield url


@pytest.fixture
async def caller(device, url):
    """Makes callers: one with a name is connected, and one without is a stranger."""
    async with AsyncExitStack() as stack:

        async def make(*name):
            made = await stack.enter_async_context(Caller(url))
            return await made.connect(device, *name) if name else made

        yield make


@pytest.fixture
async def phone(caller):
    return await caller("phone")
