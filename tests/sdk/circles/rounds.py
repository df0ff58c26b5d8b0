"""Real devices and a real collector, with calls made directly and a clock that the test turns."""

from deckg.circles.collector import Rounds
from deckg.circles.member import CollectorLink, Participant, sign_up, take_turns
from deckg.fleet import membership
from deckg.protocol import certificates
from deckg.protocol.schedule import DAY, Schedule
from harness.circles import ordinary_places
from harness.folders import opened

KEY = bytes(32)


class Circle:
    """The collector's host, and its members."""

    def __init__(self, fleet, pack, size=6):
        self.fleet, self.current_pack, self.now = fleet, pack, 0.0
        self.results, self.revocations, self.meddle = [], set(), lambda request, ask: ask(request)
        self.place = [place for place in ordinary_places(pack) if int(place[1:]) < 400][-1]
        self.members = [fleet.device(self.place) for _ in range(size)]
        for device in self.members:
            device.set_minimum_circle(4)
        self.rounds = self.epoch = None
        self.restart()

    def pack(self):
        return self.current_pack

    def revoked(self):
        return self.revocations

    def devices(self):
        return len(self.members)

    def welcomes(self, device):
        return True

    def group(self, devices, smallest):
        return [list(devices)]

    def publish(self, result):
        self.results.append(result)

    def restart(self):
        if self.rounds:
            self.rounds.close()
        self.rounds = Rounds(self.fleet.folder, KEY, Schedule().server, self)
        self.rounds.resume(self.now)

    def wait(self, days):
        self.now += days * DAY
        self.rounds.tick(self.now, self.epoch)

    async def call(self, device, willing=True):
        member, participant = membership.joined(opened(device)), Participant(opened(device), "server")
        identity = certificates.identify(member.certificate, member.city_key)

        async def ask(request):
            return self.meddle(request, lambda request: self.rounds.answer(identity, request, self.now))

        link = CollectorLink("the server", KEY, ask)
        if part := participant.current():
            await take_turns(participant, part, link, willing=willing)
        elif willing and not self.results:
            await sign_up(participant, link)

    async def all_call(self, devices=None, times=1):
        for device in (devices or self.members) * times:
            await self.call(device)

    async def form(self):
        await self.all_call()
        self.wait(1)
        return self

    def left_over(self):
        return [
            self.rounds._store.query(f"SELECT 1 FROM {table}") for table in ("rounds", "records", "sign_ups")
        ]


def part_of(device):
    return Participant(opened(device), "server").current()
