"""One-off network jobs, which need no online device of their own."""

from deckg.errors import InputError, NetworkError
from deckg.home import Home
from deckg.model import Model
from deckg.peers import membership, presence, tls
from deckg.peers.dialler import Dialler, RefusedError, pinned_name
from deckg.peers.membership import Synced
from deckg.peers.server import Server
from deckg.protocol.calls import Call, Q, R


async def sync(home: Home, model: Model) -> Synced:
    member = membership.joined(home)
    async with Dialler() as dialler:
        server = Server(home, model, member, dialler)
        return await server.sync(await server.update())


async def ask_online_process(home: Home, call: Call[Q, R], request: Q) -> R:
    context = tls.for_peers(membership.joined(home))
    listening = presence.listening(home.folder)
    async with Dialler() as dialler:
        try:
            return await dialler.call(listening.address, context, pinned_name(listening.pin), call, request)
        except RefusedError as error:
            raise (InputError if error.status == 400 else NetworkError)(str(error)) from error
