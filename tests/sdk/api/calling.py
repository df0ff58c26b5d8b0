"""A program that calls the API as docs/owner/api.md says."""

import json
from dataclasses import dataclass

import aiohttp
from click.testing import CliRunner

from deckg.cli import main


def command(device, *arguments):
    return CliRunner().invoke(main, ["--home", str(device.home), *arguments])


def admission(device, *arguments):
    result = command(device, "connect", "--json", *arguments)
    assert result.exit_code == 0, result.output
    return json.loads(result.output)


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def problem(self):
        return self.status, self.json["type"]


class Caller:
    def __init__(self, url, token=None, ssl=True):
        self.url, self.token, self._ssl = url, token, ssl

    async def __aenter__(self):
        self._session = aiohttp.ClientSession(self.url, connector=aiohttp.TCPConnector(ssl=self._ssl))
        return self

    async def __aexit__(self, *_):
        await self._session.close()

    async def connect(self, device, *arguments):
        given = admission(device, *arguments)
        self.token = given["token"] or (await self("connect", code=given["code"]))["token"]
        return self

    async def request(self, method, path, headers=None, **options):
        token = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        async with self._session.request(
            method, path, headers=token | (headers or {}), **options
        ) as response:
            return Reply(response.status, response.headers, await response.read())

    async def post(self, operation, json=None, **options):
        return await self.request("POST", f"api/v1/{operation}", json=json, **options)

    async def __call__(self, operation, /, **arguments):
        reply = await self.post(operation, arguments)
        assert reply.status == 200, reply.body
        return reply.json
