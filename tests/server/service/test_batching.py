import asyncio
import threading

from deckg.errors import StoreError
from deckg_server.service.batching import Batching


async def test_what_comes_during_a_write_shares_the_next_and_waits_for_it():
    written, go_on = [], threading.Event()

    def write(batch):
        go_on.wait()
        written.append(batch)

    batching = Batching(write)

    async def add(item):
        await batching.add(item)
        assert any(item in batch for batch in written)

    adding = asyncio.gather(*map(add, range(5)))
    await asyncio.sleep(0)
    go_on.set()
    await adding
    assert written == [[0], [1, 2, 3, 4]]


async def test_nobody_takes_a_failed_write_for_done():
    def write(batch):
        raise StoreError("the disk is full")

    batching = Batching(write)
    outcomes = await asyncio.gather(*map(batching.add, range(4)), return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [StoreError] * 4
