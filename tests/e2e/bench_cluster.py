"""Measures how fast a local cluster starts and fails over, and what it costs when idle.

Prints each figure beside its goal, and exits with 1 if one is missed. Run it on a quiet machine.
"""
import argparse
import itertools
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Cluster, Node, table_request, until

Samples = Iterator[tuple[str, float]]
READY = "New cluster ready (ms)"
FIRST_WRITE = "CreateTable to first write (ms)"
PAUSE = "Write pause, leader killed (ms)"
MEMORY = "Idle node, resident memory (MB)"
CPU = "Idle node, share of a core (%)"
GOALS = {READY: 1000, FIRST_WRITE: 50, PAUSE: 1500, MEMORY: 64, CPU: 1}
TABLE, ITEM = "bench", {"pk": {"S": "key"}}


def now_ms() -> float:
    return time.monotonic() * 1000


def write(node: Node) -> None:
    until(lambda: node.connect()("PutItem", TableName=TABLE, Item=ITEM) == {}, "a write")


def first_write(cluster: Cluster) -> Samples:
    call = cluster.nodes[0].connect()
    call("ListTables")
    started = now_ms()
    call("CreateTable", **table_request(TABLE, pk="S"))
    write(cluster.nodes[0])
    yield FIRST_WRITE, now_ms() - started


def cpu_ns(node: Node) -> int:
    threads = Path(f"/proc/{node.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads)


def memory_mb(node: Node, figure: str = "VmRSS") -> float:
    [kib] = re.findall(rf"{figure}:\s+(\d+)", Path(f"/proc/{node.pid}/status").read_text())
    return int(kib) * 1024 / 1e6


def idle(cluster: Cluster, seconds: float) -> Samples:
    time.sleep(1)
    before = [cpu_ns(node) for node in cluster.nodes]
    time.sleep(seconds)
    for node, start in zip(cluster.nodes, before):
        yield CPU, (cpu_ns(node) - start) / 1e7 / seconds
        yield MEMORY, memory_mb(node)


def failover(cluster: Cluster) -> Samples:
    for _ in cluster.nodes:
        leader = cluster.leader(TABLE)
        survivor = next(node for node in cluster.nodes if node is not leader)
        for _ in range(100):
            write(survivor)
        started = now_ms()
        leader.kill()
        write(survivor)
        yield PAUSE, now_ms() - started
        leader.restart()


def one_round(idle_seconds: float) -> Samples:
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as directory:
        started = now_ms()
        with Cluster(Path(directory, "cluster")) as cluster:
            yield READY, now_ms() - started
            yield from itertools.chain(first_write(cluster), idle(cluster, idle_seconds),
                                       failover(cluster))


def main() -> bool:
    parser = argparse.ArgumentParser("scripts/bench-cluster", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="new clusters to measure")
    parser.add_argument("--idle-seconds", type=float, default=3, help="how long each idles")
    options = parser.parse_args()
    if options.rounds < 1 or options.idle_seconds <= 0:
        parser.error("--rounds and --idle-seconds must be above 0")

    samples = defaultdict(list)
    for _ in range(options.rounds):
        for name, value in one_round(options.idle_seconds):
            samples[name].append(value)
    print(f"{'':34}{'median':>9}{'worst':>9}{'goal':>9}")
    for name, goal in GOALS.items():
        worst = max(samples[name])
        print(f"{name:34}{statistics.median(samples[name]):9.2f}{worst:9.2f}{goal:9}"
              + ("" if worst < goal else "  missed"))
    return all(max(samples[name]) < goal for name, goal in GOALS.items())


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
