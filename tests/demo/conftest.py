import pytest

from deckg_demo.page import serve_page
from deckg_demo.stage import OwnStage


@pytest.fixture
async def own_link(device, tmp_path):
    """The link to the page of `device`, whose key is "secret"."""
    async with serve_page(OwnStage(device, tmp_path / "home"), key="secret") as link:
        yield link
