"""Measures splits, moves, a cluster of many partitions, and what one partition sustains.

Prints each figure beside its goal, and exits with 1 if one is missed. Run it on a quiet machine.
"""
import argparse
import base64
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench_cluster import CPU, MEMORY, TABLE, idle, memory_mb, now_ms
from harness import ROOT, Cluster, Connection, Json, Node, until

Figures = Iterator[tuple[str, float, float | None]]  # name, value, and the goal to stay under
ITEM_BYTES = 1000
BATCH_ITEMS = 25
NOISE = base64.b64encode(os.urandom(3_000_000))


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


def fill(cluster: Cluster, count: int) -> None:
    def load(firsts: range) -> None:
        call = Caller(leader, "BatchWriteItem")
        for first in firsts:
            puts = b",".join(b'{"PutRequest":{"Item":%s}}' % item(number)
                             for number in range(first, min(first + BATCH_ITEMS, count)))
            body = b'{"RequestItems":{"%s":[%s]}}' % (TABLE.encode(), puts)
            while left := json.loads(call(body))["UnprocessedItems"]:
                body = json.dumps({"RequestItems": left}).encode()

    cluster.create_table(TABLE)
    leader = cluster.leader(TABLE)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(load, [range(n * BATCH_ITEMS, count, 8 * BATCH_ITEMS) for n in range(8)]))


def latencies_ms(node: Node, count: int, during: Callable[[], object]) -> list[float]:
    """Of one client that in turn writes and consistently reads any of `count` items."""
    put, get = Caller(node, "PutItem"), Caller(node, "GetItem")
    taken, table = [], TABLE.encode()
    with ThreadPoolExecutor(1) as pool:
        event = pool.submit(during)
        while not event.done():
            for call, body in (
                    (put, b'{"TableName":"%s","Item":%s}' % (table, item(random.randrange(count)))),
                    (get, b'{"TableName":"%s","ConsistentRead":true,"Key":{"pk":{"S":"%09d"}}}'
                     % (table, random.randrange(count)))):
                started = now_ms()
                call(body)
                taken.append(now_ms() - started)
        event.result()
    return taken


def p99(values: list[float]) -> float:
    return statistics.quantiles(values, n=100)[98]


def await_quiet(cluster: Cluster) -> None:
    """Until the flushes and compactions that follow a load are over."""
    until(lambda: max(value for name, value in idle(cluster, 0.5) if name == CPU) < 5, "quiet")


def split_pause(cluster: Cluster, count: int, size: str) -> Figures:
    """The slowest request from before the order until after it, whatever made that slow."""
    call, before = cluster.nodes[0].connect(), cluster.partitions(TABLE)
    took_s = 0.0

    def split() -> None:
        nonlocal took_s
        started = now_ms()
        time.sleep(0.02)
        call("Stator.Split", Partition=before[0]["id"])
        until(lambda: len(cluster.partitions(TABLE)) > len(before), "the split")
        time.sleep(0.1)
        took_s = (now_ms() - started) / 1000

    node = cluster.nodes[0]
    yield f"Split of {size}: slowest request (ms)", max(latencies_ms(node, count, split)), 20
    yield ("  in as long a time without a split (ms)",
           max(latencies_ms(node, count, lambda: time.sleep(took_s))), None)
    yield "  that time (s)", took_s, None


def small(directory: Path, _: argparse.Namespace) -> Figures:
    with Cluster(directory, auth="off") as cluster:
        fill(cluster, 1000)
        yield from split_pause(cluster, 1000, "1 MB")


def move(cluster: Cluster, count: int, size: str) -> Figures:
    sender, partition = cluster.nodes[0], cluster.partitions(TABLE)[0]["id"]
    for group in 0, partition:
        cluster.stator("lead", group, "--to", sender.name).check_returncode()
    receiver = cluster.add_node("c")
    receiver.wait_until_ready()
    usual = latencies_ms(sender, count, lambda: time.sleep(4))
    before = {node: memory_mb(node) for node in (sender, receiver)}
    for node in before:
        Path(f"/proc/{node.pid}/clear_refs").write_text("5")  # forgets the peak
    started = now_ms()
    moving = latencies_ms(sender, count, lambda: cluster.stator(
        "move", partition, "--to", receiver.name).check_returncode())
    yield f"Move of {size}: time (s)", (now_ms() - started) / 1000, None
    for role, node in ("sender", sender), ("receiver", receiver):
        yield f"  {role}'s memory before (MB)", before[node], None
        yield f"  {role}'s peak above that (MB)", memory_mb(node, "VmHWM") - before[node], 256
    yield "  usual p99 (ms)", p99(usual), None
    yield "  p99 meanwhile (ms)", p99(moving), 3 * p99(usual)
    yield "  slowest request meanwhile (ms)", max(moving), None


def large(directory: Path, options: argparse.Namespace) -> Figures:
    count, size = options.megabytes * 1_000_000 // ITEM_BYTES, f"{options.megabytes} MB"
    with Cluster(directory, auth="off", split_bytes="10GiB", split_after_s=86400) as cluster:
        fill(cluster, count)
        await_quiet(cluster)
        yield from move(cluster, count, size)
        await_quiet(cluster)
        yield from split_pause(cluster, count, size)


def serve_all(node: Node, partitions: int) -> None:
    """A consistent Scan needs a leader and a quorum for each partition."""
    def scan(segment: int) -> None:
        call = node.connect()
        start: Json = {}
        while True:
            page = until(lambda: call("Scan", TableName=TABLE, ConsistentRead=True, Segment=segment,
                                      TotalSegments=segments, **start), "a page")
            if "LastEvaluatedKey" not in page:
                return
            start = {"ExclusiveStartKey": page["LastEvaluatedKey"]}

    segments = min(partitions, 32)
    with ThreadPoolExecutor(segments) as pool:
        list(pool.map(scan, range(segments)))


def many(directory: Path, options: argparse.Namespace) -> Figures:
    def seconds_to_serve(event: Callable[[], object]) -> float:
        started = now_ms()
        event()
        serve_all(cluster.nodes[0], options.partitions)
        return (now_ms() - started) / 1000

    def start_all() -> None:
        for node in cluster.nodes:
            node.start()

    def await_even_leaders() -> None:
        deadline = time.monotonic() + 60
        while min(node["leaders"] for node in cluster.status()["nodes"]) < options.partitions // 3:
            assert time.monotonic() < deadline, "the leaders stay uneven"
            time.sleep(1)

    with Cluster(directory, auth="off", initial_partitions=options.partitions) as cluster:
        yield (f"{options.partitions} partitions: created and serving (s)",
               seconds_to_serve(lambda: cluster.create_table(TABLE)), None)
        yield "  the check that all serve, by itself (s)", seconds_to_serve(lambda: None), None
        await_even_leaders()
        time.sleep(3)
        samples = list(idle(cluster, 5))
        for figure, goal in (CPU, 2), (MEMORY, 256):
            yield f"  {figure}", max(value for name, value in samples if name == figure), goal
        yield "  serving after a node's death (s)", seconds_to_serve(cluster.nodes[1].kill), 3
        cluster.nodes[1].restart()
        for node in cluster.nodes:
            node.kill()
        yield "  serving after a full restart (s)", seconds_to_serve(start_all), 10


WRK_SCRIPT = """
wrk.method = "POST"
%s
request = function() return wrk.format(nil, nil, nil, string.format('%s', math.random(0, %d))) end
"""


def requests_per_s(node: Node, operation: str, body: str, count: int) -> float:
    """`body` has a %09d for the item's number."""
    headers = "\n".join(f'wrk.headers["{name}"] = "{value}"'
                        for name, value in Caller(node, operation).headers.items())
    script = node.cluster.directory / "load.lua"
    script.write_text(WRK_SCRIPT % (headers, body, count - 1))
    report = subprocess.run(["wrk", "-t1", "-c256", "-d5s", "-s", script, node.endpoint],
                            check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.findall(r"Requests/sec:\s+(\S+)", report)[0])


def capacity(directory: Path, _: argparse.Namespace) -> Figures:
    count = 50_000
    start = f'{{"TableName":"{TABLE}",'
    with Cluster(directory, auth="off", split_after_s=86400) as cluster:
        fill(cluster, count)
        leader = cluster.leader(TABLE)
        key = '"Key":{"pk":{"S":"%09d"}}}'
        yield "One partition: read units a second, consistent", requests_per_s(
            leader, "GetItem", start + '"ConsistentRead":true,' + key, count), None
        yield "  read units a second, eventual", requests_per_s(
            leader, "GetItem", start + key, count) / 2, None
        yield "  write units a second", requests_per_s(
            leader, "PutItem", start + '"Item":%s}' % item(0).decode().replace("0" * 9, "%09d", 1),
            count), None


SECTIONS = {"small": small, "large": large, "many": many, "capacity": capacity}


def main() -> bool:
    parser = argparse.ArgumentParser("scripts/bench-placement", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=(
        "small (a split), large (a move and a split), many or capacity; by default all"))
    parser.add_argument("--megabytes", type=int, default=1000, help="of the large partition")
    parser.add_argument("--partitions", type=int, default=10000, help="how many are many")
    options = parser.parse_args()
    if options.megabytes < 1 or options.partitions < 1:
        parser.error("--megabytes and --partitions must be above 0")
    if unknown := set(options.sections) - SECTIONS.keys():
        parser.error(f"there is no section {unknown.pop()}")

    all_met = True
    print(f"{'':50}{'measured':>10}{'goal':>10}")
    for section in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as directory:
            for name, value, goal in SECTIONS[section](Path(directory, "cluster"), options):
                met = goal is None or value < goal
                all_met &= met
                print(f"{name:50}{value:10.2f}" + ("" if goal is None else f"{goal:10.4g}")
                      + ("" if met else "  missed"), flush=True)
    return all_met


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
