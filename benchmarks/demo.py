"""How long `deckg-demo` takes to its first recommendations and through its story, polled as the page polls.

python -m benchmarks.demo [OPTIONS OF deckg-demo]        Linux only
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener


def main() -> None:
    command = [sys.executable, "-m", "deckg_demo", "--no-browser", *sys.argv[1:]]
    start, told = time.monotonic(), set()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        assert demo.stdout

        def lap(title: str) -> None:
            if title not in told:
                told.add(title)
                stat = Path(f"/proc/{demo.pid}/stat").read_text().split()
                cpu = (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")
                memory = int(stat[23]) * os.sysconf("SC_PAGE_SIZE") >> 20
                print(
                    f"{title:24}{time.monotonic() - start:6.1f} s{cpu:6.1f} CPU s{memory:6} MiB", flush=True
                )

        def call(path: str) -> Any:
            request = Request(f"{link}{path}", b"{}", {"Content-Type": "application/json"})
            with build_opener(ProxyHandler({})).open(request) as reply:
                return json.load(reply)

        try:
            link = demo.stdout.readline().split()[4]
            lap("The page is served")
            while True:
                town = call("api/town")
                if residents := town["survey"]["residents"]:
                    call(f"residents/{residents[0]['name']}/api/v1/recommend")
                    lap("First recommendations")
                ended = [step["title"] for step in town["steps"] if step["ended"]]
                for title in ended:
                    lap(title)
                call("api/next")
                time.sleep(1)
                if len(ended) == len(town["steps"]):
                    break
            alone, now = map(call("api/town")["survey"].get, ("alone", "now"))
            print(f"Recall@20 went from {alone:.3f} to {now:.3f}; load {os.getloadavg()[0]:.1f}")
        finally:
            demo.terminate()


if __name__ == "__main__":
    main()
