"""How long `deckg-demo` takes to its first picks and through its story, polled as the page polls.

python -m benchmarks.demo [OPTIONS OF deckg-demo]        Linux only
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.processes import as_users_run_it, cpu_seconds, peak_mib

POLL = 1  # seconds


@dataclass(frozen=True)
class RunningDemo:
    pid: int
    link: str

    def call(self, path: str) -> Any:
        request = Request(f"{self.link}{path}", b"{}", {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def wait_for_picks(self) -> None:
        while not (residents := self.call("api/town")["survey"]["residents"]):
            time.sleep(POLL)
        self.call(f"residents/{residents[0]['name']}/api/v1/recommend")

    def play(self) -> Iterator[str]:
        """The title of each step, as it ends."""
        for number in range(len(self.call("api/town")["steps"])):
            while not (step := self.call("api/town")["steps"][number])["ended"]:
                self.call("api/next")
                time.sleep(POLL)
            yield step["title"]


@contextmanager
def start_demo(options: Sequence[str] = ()) -> Iterator[RunningDemo]:
    command = [sys.executable, "-m", "deckg_demo", "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=as_users_run_it()) as process:
        try:
            assert process.stdout
            yield RunningDemo(process.pid, process.stdout.readline().split()[4])
        finally:
            process.terminate()


def seconds_to_first_picks() -> float:
    """On the CPU, for the demo and any process that it starts. It is stopped then, and that counts too."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with start_demo() as demo:
        demo.wait_for_picks()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    started = time.monotonic()
    with start_demo(sys.argv[1:]) as demo:

        def lap(title: str) -> None:
            used = f"{cpu_seconds(demo.pid):6.1f} CPU s{peak_mib(demo.pid):6.0f} MiB"
            print(f"{title:24}{time.monotonic() - started:6.1f} s{used}", flush=True)

        lap("The page is served")
        demo.wait_for_picks()
        lap("First picks")
        for title in demo.play():
            lap(title)
        survey = demo.call("api/town")["survey"]
        print(
            f"Recall@20 went from {survey['alone']:.3f} to {survey['now']:.3f}; load {os.getloadavg()[0]:.1f}"
        )


if __name__ == "__main__":
    main()
