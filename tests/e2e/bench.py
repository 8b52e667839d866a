"""What the benchmarks of placement and of features share: load, and a table of figures."""
import argparse
import base64
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench_cluster import CPU, idle
from harness import ROOT, Cluster, Connection, Node, until

Figures = Iterator[tuple[str, float, float | None]]  # name, value, and the goal to stay under
Section = Callable[[Path, argparse.Namespace], Figures]
ITEM_BYTES = 1000
BATCH_ITEMS = 25
NOISE = base64.b64encode(os.urandom(3_000_000))
WRK_SCRIPT = """
wrk.method = "POST"
%s
local body, count, sent = '%s', %d, 0
request = function()
  sent = sent + 1
  local number = math.random(0, count - 1)
  return wrk.format(nil, nil, nil, string.format(body, %s))
end
"""


class Caller:
    """Signs once, to spare the cores for the cluster, which must have auth=off."""

    def __init__(self, node: Node, operation: str) -> None:
        self.connection: Connection = node.connect()
        self.headers = self.connection.sign(operation, b"")

    def __call__(self, body: bytes) -> bytes:
        answer = self.connection.post(self.headers, body)
        assert answer.status == 200, answer.body
        return answer.body


def item(number: int) -> bytes:
    start = random.randrange(len(NOISE) - ITEM_BYTES)
    return b'{"pk":{"S":"%09d"},"v":{"S":"%s"}}' % (number, NOISE[start:start + ITEM_BYTES - 12])


def fill(node: Node, table: str, count: int, make: Callable[[int], bytes] = item) -> None:
    def load(firsts: range) -> None:
        call = Caller(node, "BatchWriteItem")
        for first in firsts:
            puts = b",".join(b'{"PutRequest":{"Item":%s}}' % make(number)
                             for number in range(first, min(first + BATCH_ITEMS, count)))
            body = b'{"RequestItems":{"%s":[%s]}}' % (table.encode(), puts)
            while left := json.loads(call(body))["UnprocessedItems"]:
                body = json.dumps({"RequestItems": left}).encode()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(load, [range(n * BATCH_ITEMS, count, 8 * BATCH_ITEMS) for n in range(8)]))


def p99(values: list[float]) -> float:
    return statistics.quantiles(values, n=100)[98]


def await_quiet(cluster: Cluster) -> None:
    """Until the flushes and compactions that follow a load are over."""
    until(lambda: max(value for name, value in idle(cluster, 0.5) if name == CPU) < 5, "quiet")


def requests_per_s(node: Node, operation: str, body: str, count: int, *, values: str = "number",
                   connections: int = 256, pause_ms: int = 0, seconds: int = 5) -> float:
    """`body` is a format for `values`: Lua's `number`, below `count`, or `sent`, which rises."""
    settings = [f'wrk.headers["{name}"] = "{value}"'
                for name, value in Caller(node, operation).headers.items()]
    if pause_ms:
        settings.append(f"delay = function() return math.random(0, {2 * pause_ms}) end")
    script = node.cluster.directory / f"load-{node.name}.lua"
    script.write_text(WRK_SCRIPT % ("\n".join(settings), body, count, values))
    report = subprocess.run(
        ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, node.endpoint],
        check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.findall(r"Requests/sec:\s+(\S+)", report)[0])


def run_sections(parser: argparse.ArgumentParser, options: argparse.Namespace,
                 sections: dict[str, Section]) -> bool:
    """Runs those that `options.sections` names, or else all. Gives whether every goal was met."""
    if unknown := set(options.sections) - sections.keys():
        parser.error(f"there is no section {unknown.pop()}")
    all_met = True
    print(f"{'':50}{'measured':>10}{'goal':>10}")
    for section in options.sections or sections:
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as directory:
            for name, value, goal in sections[section](Path(directory, "cluster"), options):
                met = goal is None or value < goal
                all_met &= met
                print(f"{name:50}{value:10.2f}" + ("" if goal is None else f"{goal:10.4g}")
                      + ("" if met else "  missed"), flush=True)
    return all_met
