"""Measures throughput, latency and cost with `stator bench`, on clusters that check signatures.

Prints each figure beside its goal, and exits with 1 if one is missed. Run it on a quiet machine.
"""
import argparse
import itertools
import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from bench import AtLeast, Figures, Section, measure, run_sections
from bench_cluster import now_ms
from harness import Json

NO_SPLITS = ["split_after_s=86400", "split_bytes=10GiB"]
NOISE = 1.25  # without it, a cost that is exactly linear would miss its goal half of the time
PAGE_BYTES = 1 << 20
SIZES = [100, 4096, 409600]
# The usual count of items, and the workloads that take it. Readers come first, and share a table.
SINGLES = (1, "get,get-eventual,partiql-get,put,put-if,insert,update,partiql-update,hot-counter,"
           "delete,set-get,set-put,set-update,map-get,map-put,map-update")
PAGES = [(20, "query,query-filter,partiql-query,query-global,query-local"),
         (100, "scan,scan-filter,get-records")]
GROUPS = [(10, "batch-get"),
          (2, "partiql-batch,transact-get,batch-write,transact,partiql-transact")]


def partition(directory: Path, options: argparse.Namespace) -> Figures:
    get, eventual, put = (result["partitions"][0] for result in measure(
        directory, "get,get-eventual,put", seconds=options.each, set=NO_SPLITS))
    yield "One partition: read units a second, consistent", get["read_units_per_s"], AtLeast(50_000)
    yield "  read units a second, eventual", eventual["read_units_per_s"], None
    yield "  write units a second", put["write_units_per_s"], AtLeast(20_000)


def sync_ms(path: Path) -> float:
    """Of one block that is written over, as in the Raft log."""
    block, taken = os.urandom(4096), []
    with path.open("wb", buffering=0) as file:
        file.write(block * 500)
        os.fsync(file.fileno())
        for offset in range(0, 500 * len(block), len(block)):
            started = now_ms()
            os.pwrite(file.fileno(), block, offset)
            os.fdatasync(file.fileno())
            taken.append(now_ms() - started)
    return statistics.median(taken)


def latency(directory: Path, options: argparse.Namespace) -> Figures:
    sync = sync_ms(directory.with_name("synced"))
    get, put = measure(directory, "get,put", seconds=options.each, connections=1)
    yield "The disk's sync, median (ms)", sync, None
    yield "One client: median write (ms)", put["p50_ms"], 2 * sync + 0.3
    yield "  median consistent read (ms)", get["p50_ms"], 0.3
    results = measure(directory, "get,put", seconds=options.each, percent=50, set=NO_SPLITS)
    for half in results[1::2]:
        yield f"Half of peak, {half['workload']}: requests a second", half["ok_per_s"], None
        yield "  p99 (ms)", half["p99_ms"], 5


def beyond_cache(directory: Path, workloads: str, cache_mib: int, **options: object) -> list[Json]:
    return measure(directory, workloads, keys=10 * cache_mib * 1024,
                   set=[f"cache_bytes={cache_mib}MiB"], **options)


def long(directory: Path, options: argparse.Namespace) -> Figures:
    peak, run = beyond_cache(directory, "put", options.cache_mib, seconds=options.seconds,
                             percent=70)
    memory = [each for each in run["timeline"]["memory_mb"] if each]
    middle, last = (max(memory[len(memory) * third // 3:len(memory) * (third + 1) // 3 + 1])
                    for third in (1, 2))
    yield f"Puts over {10 * options.cache_mib} MiB: peak, a second", peak["ok_per_s"], None
    yield "  the longest wait meanwhile (ms)", peak["max_ms"], None
    yield f"  at 70% of that for {options.seconds:g} s", run["ok_per_s"], None
    yield (f"  in its slowest {run['timeline']['step_s']:g} s, a second",
           min(run["timeline"]["ok_per_s"][:-1]), None)
    yield "  throttled, or never sent", run["throttled"] + run["unsent"], 1
    yield "  p99 (ms)", run["p99_ms"], None
    yield "  the longest wait (ms)", run["max_ms"], 250
    yield "  largest node in the middle third (MB)", middle, None
    yield "  in the last third (MB)", last, 1.1 * middle
    yield "  splits", len(run["partitions"]) - len(peak["partitions"]), None
    yield "  elections", run["elections"], 1


def misses(directory: Path, options: argparse.Namespace) -> Figures:
    """The cache is smaller than in the long run, to save time."""
    alone, mixed = (result["requests"] for result in beyond_cache(
        directory, "get-cached,get-mixed", -(-options.cache_mib // 8), seconds=options.each,
        rate=10_000))
    for figure in "p50", "p99":
        usual = alone["get-cached"][f"{figure}_ms"]
        yield f"10,000 gets a second, {figure} (ms): all hit the cache", usual, None
        yield "  of hits, when half are misses", mixed["get-cached"][f"{figure}_ms"], 1.5 * usual
        yield "  of those misses", mixed["get"][f"{figure}_ms"], None


def matrix(directory: Path, seconds: float) -> Iterator[tuple[Json, bool]]:
    """Each result, and whether it is at ten times the count. A full page cannot grow."""
    for size, group in itertools.product(SIZES, [SINGLES, *PAGES, *GROUPS]):
        count, workloads = group
        is_full = group == SINGLES or (group in PAGES and count * size > PAGE_BYTES)
        scale = {"keys": 4000, "connections": 16} if size < 100_000 else {
            "keys": 100, "connections": 4}
        for factor in (1,) if is_full else (1, 10):
            for result in measure(directory, workloads, seconds=seconds, warm_up=seconds / 7,
                                  item_bytes=size, count=count * factor, **scale):
                yield result, factor > 1


def operations(directory: Path, options: argparse.Namespace) -> Figures:
    """The goal is the cost at the size or count before, times the growth in bytes."""
    usual: dict[str, tuple[float, float]] = {}
    rows: list[tuple[str, str, float, float | None]] = []
    for result, is_tenfold in matrix(directory, options.each / 7):
        name, cpu_us = result["workload"], result["nodes_cpu_us"]
        items = result["items_per_s"] / result["ok_per_s"]
        work = items * result["item_bytes"]
        goal = NOISE * usual[name][0] * max(work / usual[name][1], 1) if name in usual else None
        if not is_tenfold:
            usual[name] = cpu_us, work
        rows.append((name, f"{name}, {items:.0f} of {result['item_bytes']} B, "
                     f"{result['ok_per_s']:.0f}/s: CPU (us)", cpu_us, goal))
    yield from (row[1:] for row in sorted(rows, key=lambda row: row[0]))


def scaling(directory: Path, options: argparse.Namespace) -> Figures:
    for nodes, workers in itertools.product((3, 6), (1, 2, 4)):
        for result in measure(directory, "get,put", seconds=options.each, nodes=nodes,
                              set=[f"workers={workers}", "initial_partitions=12"]):
            yield (f"{nodes} nodes of {workers} workers, {result['workload']}, "
                   f"{result['ok_per_s']:.0f}/s: CPU (us)", result["nodes_cpu_us"], None)


SECTIONS: dict[str, Section] = {"partition": partition, "latency": latency, "long": long,
                                "misses": misses, "operations": operations, "scaling": scaling}


def main() -> bool:
    parser = argparse.ArgumentParser("scripts/bench-speed", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION",
                        help=f"{', '.join(SECTIONS)}; by default all")
    parser.add_argument("--seconds", type=float, default=600, help="of the long run")
    parser.add_argument("--each", type=float, default=5, help=(
        "seconds of every other measurement; one of operations takes a seventh"))
    parser.add_argument("--cache-mib", type=int, default=256, help=(
        "of a node in the long run, whose data is ten times that"))
    options = parser.parse_args()
    if min(options.seconds, options.each) < 0.1 or options.cache_mib < 1:
        parser.error("--seconds and --each must be at least 0.1, and --cache-mib at least 1")
    return run_sections(parser, options, SECTIONS)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
