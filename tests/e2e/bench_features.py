"""Measures what indexes, streams, expiry and transactions cost, and how far they lag.

Prints each figure beside its goal, and exits with 1 if one is missed. Run it on a quiet machine.
"""
import argparse
import itertools
import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import Caller, Figures, Section, await_quiet, fill, p99, requests_per_s, run_sections
from bench_cluster import now_ms
from harness import Cluster, Json, Node, table_request, until

KEYS = 1_000_000
STREAMS = "DynamoDBStreams_20120810."
ITEM = '{"pk":{"S":"%09d"},"group":{"S":"%09d"},"ends":{"N":"1"},"v":{"S":"' + "x" * 200 + '"}}'
GROUP = {"AttributeName": "group", "AttributeType": "S"}
INDEX = {"IndexName": "by-group", "KeySchema": [{"AttributeName": "group", "KeyType": "HASH"}],
         "Projection": {"ProjectionType": "ALL"}}
FEATURES: dict[str, Json] = {
    "plain": {},
    "stream": {"StreamSpecification": {"StreamEnabled": True,
                                       "StreamViewType": "NEW_AND_OLD_IMAGES"}},
    "index": {"GlobalSecondaryIndexes": [INDEX],
              "AttributeDefinitions": [{"AttributeName": "pk", "AttributeType": "S"}, GROUP]},
}


def start(directory: Path, **settings: object) -> Cluster:
    return Cluster(directory, auth="off", split_after_s=86400, **settings)


def put_request(table: str) -> str:
    return '{"TableName":"%s","Item":%s}' % (table, ITEM)


def puts_per_s(node: Node, table: str, **load: int) -> float:
    return requests_per_s(node, "PutItem", put_request(table), KEYS,
                          values="number, sent % 100000", **load)


def sustained_puts_per_s(cluster: Cluster, table: str) -> float:
    """Counts the time that an index needs afterwards to catch up."""
    seconds = 8
    rate = puts_per_s(cluster.nodes[0], table, seconds=seconds)
    ended = now_ms()
    until(lambda: all(each["lag_ms"] == 0 for each in cluster.status()["indexes"]), "the index")
    return rate * seconds / (seconds + (now_ms() - ended) / 1000)


def index_probe(node: Node) -> Callable[[int], float]:
    put, query = Caller(node, "PutItem"), Caller(node, "Query")

    def lag_ms(number: int) -> float:
        put((put_request("index") % (number, number)).encode())
        written = now_ms()
        while b'"Count":0' in query(json.dumps({
                "TableName": "index", "IndexName": "by-group",
                "KeyConditionExpression": "#g = :g", "ExpressionAttributeNames": {"#g": "group"},
                "ExpressionAttributeValues": {":g": {"S": f"{number:09}"}}}).encode()):
            pass
        return now_ms() - written
    return lag_ms


def stream_probe(node: Node) -> Callable[[int], float]:
    call = node.connect()
    arn = call("DescribeTable", TableName="stream")["Table"]["LatestStreamArn"]
    [shard] = call(STREAMS + "DescribeStream", StreamArn=arn)["StreamDescription"]["Shards"]
    latest = json.dumps({"StreamArn": arn, "ShardId": shard["ShardId"],
                         "ShardIteratorType": "LATEST"}).encode()
    put, find, read = (Caller(node, operation) for operation in (
        "PutItem", STREAMS + "GetShardIterator", STREAMS + "GetRecords"))

    def lag_ms(number: int) -> float:
        answer = find(latest)
        put((put_request("stream") % (number, number)).encode())
        written = now_ms()
        while b'"%09d"' % number not in answer:
            [iterator] = re.findall(rb'ShardIterator":("[^"]*")', answer)
            answer = read(b'{"ShardIterator":%s}' % iterator)
        return now_ms() - written
    return lag_ms


def lag_at(rate: float, cluster: Cluster, table: str, probe: Callable[[int], float]) -> Figures:
    """From a write's acknowledgement until a reader on another node has it."""
    pause_ms, lags = 20, []
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(puts_per_s, cluster.nodes[0], table, pause_ms=pause_ms, seconds=8,
                           connections=int(rate * (pause_ms + 3) / 1000))
        for number in itertools.takewhile(lambda _: not load.done(), itertools.count(KEYS)):
            lags.append(probe(number))
            time.sleep(0.005)
    yield "  at this many a second:", load.result(), None
    yield "    median lag (ms)", statistics.median(lags), None
    yield "    p99 of the lag (ms)", p99(lags), 20


def feeds(directory: Path, _: argparse.Namespace) -> Figures:
    rates = {}
    for table, probe, goal in (("plain", None, None), ("stream", stream_probe, 35),
                               ("index", index_probe, 55)):
        with start(directory.with_name(table)) as cluster:
            cluster.nodes[0].connect()("CreateTable",
                                       **table_request(table, pk="S") | FEATURES[table])
            rates[table] = sustained_puts_per_s(cluster, table)
            yield f"Puts a second, {table}", rates[table], None
            if probe:
                yield "  cost (%)", 100 * (1 - rates[table] / rates["plain"]), goal
                await_quiet(cluster)
                yield from lag_at(rates[table] / 2, cluster, table, probe(cluster.nodes[1]))


def bulk(directory: Path, options: argparse.Namespace) -> Figures:
    def timed(name: str, done: Callable[[], bool], operation: str, **request: object) -> Figures:
        await_quiet(cluster)
        started = now_ms()
        call(operation, TableName="bulk", **request)
        while not done():
            time.sleep(0.05)
        each_us = (now_ms() - started) * 1000 / options.items
        yield f"{name}: items a second", 1e6 / each_us, None
        yield "  time for each (us)", each_us, 50

    def is_filled() -> bool:
        [index] = call("DescribeTable", TableName="bulk")["Table"]["GlobalSecondaryIndexes"]
        return bool(index["IndexStatus"] == "ACTIVE")

    with start(directory) as cluster:
        call = cluster.nodes[0].connect()
        cluster.create_table("bulk")
        expired = ITEM.replace('"1"', f'"{int(time.time())}"').encode()
        fill(cluster.nodes[0], "bulk", options.items, lambda number: expired % (number, number))
        yield from timed("Backfill", is_filled, "UpdateTable", AttributeDefinitions=[GROUP],
                         GlobalSecondaryIndexUpdates=[{"Create": INDEX}])
        call("UpdateTable", TableName="bulk",
             GlobalSecondaryIndexUpdates=[{"Delete": {"IndexName": "by-group"}}])
        yield from timed("Expiry", lambda: not cluster.partitions("bulk")[0]["items"],
                         "UpdateTimeToLive",
                         TimeToLiveSpecification={"Enabled": True, "AttributeName": "ends"})


def transaction(token: str, puts: list[str]) -> str:
    actions = ",".join('{"Put":%s}' % put for put in puts)
    return '{"ClientRequestToken":"%s","TransactItems":[%s]}' % (token, actions)


def transactions(directory: Path, _: argparse.Namespace) -> Figures:
    with start(directory, initial_partitions=3) as cluster:
        node = cluster.nodes[0]
        for table in "left", "right":
            cluster.create_table(table)
        puts = puts_per_s(node, "left")
        yield "Puts a second", puts, None
        await_quiet(cluster)
        pairs = requests_per_s(
            node, "TransactWriteItems", transaction("%d", [*map(put_request, ("left", "right"))]),
            KEYS, values="sent, number, 0, math.random(count), 0")
        yield "Transactions of two tables a second", pairs, None
        yield "  puts for each", puts / pairs, 4
        await_quiet(cluster)
        call, tokens, each_of_two = Caller(node, "TransactWriteItems"), itertools.count(), None
        for count in 2, 10, 25, 50, 100:
            taken = []
            for token in itertools.islice(tokens, 200):
                body = transaction(f"token {token}", [
                    put_request(("left", "right")[number % 2]) % (100 * token + number, 0)
                    for number in range(count)]).encode()
                started = now_ms()
                call(body)
                taken.append(now_ms() - started)
            median = statistics.median(taken)
            yield f"Latency of {count} items (ms)", median, each_of_two and each_of_two * count
            each_of_two = each_of_two or median / count


SECTIONS: dict[str, Section] = {"feeds": feeds, "bulk": bulk, "transactions": transactions}


def main() -> bool:
    parser = argparse.ArgumentParser("scripts/bench-features", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=(
        "feeds (streams and indexes), bulk (backfill and expiry) or transactions; by default all"))
    parser.add_argument("--items", type=int, default=500_000, help="to backfill and expire")
    options = parser.parse_args()
    if options.items < 1:
        parser.error("--items must be above 0")
    return run_sections(parser, options, SECTIONS)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
