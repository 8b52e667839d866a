"""Tables that grow, get hot, and are deleted."""
import contextlib
import itertools
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import until
from workload import TABLE, key

PADDING = os.urandom(30_000)


@contextlib.contextmanager
def repeating(*jobs):
    """Runs each job over and over on a thread of its own. Gives `until`, which also ends on an
    error; leaving the block raises that."""
    stopping = threading.Event()

    def repeat(job):
        while not stopping.is_set():
            job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        threads = [pool.submit(repeat, job) for job in jobs]
        try:
            yield lambda condition, what: until(
                lambda: any(thread.done() for thread in threads) or condition(), what)
        finally:
            stopping.set()
            for thread in threads:
                thread.result()


def item_key(pk, sk):
    return {"pk": {"S": pk}, "sk": {"N": str(sk)}}


def keys_of(client, operation, **request):
    pages = client.get_paginator(operation).paginate(
        TableName=TABLE, ConsistentRead=True, ProjectionExpression="pk, sk", Limit=25, **request)
    return [(item["pk"]["S"], int(item["sk"]["N"])) for page in pages for item in page["Items"]]


@pytest.mark.parametrize("collections", [1, 200])
def test_writers_and_readers_notice_nothing_of_dozens_of_splits(start_cluster, collections):
    cluster = start_cluster(split_bytes="1MiB", workers=2)
    cluster.create_table(TABLE, pk="S", sk="N")
    clients = [node.client() for node in cluster.nodes]
    sent, acknowledged, passes = set(), set(), []

    def write(client):
        pk, sk = str(random.randrange(collections)), random.getrandbits(62)
        sent.add((pk, sk))
        client.put_item(TableName=TABLE, Item=item_key(pk, sk) | {"v": {"B": PADDING}},
                        ConditionExpression="attribute_not_exists(pk)")  # fails if applied twice
        acknowledged.add((pk, sk))

    def query(forward):
        before = {each for each in acknowledged.copy() if each[0] == "0"}
        found = keys_of(random.choice(clients), "query", ScanIndexForward=forward,
                        KeyConditionExpression="pk = :pk",
                        ExpressionAttributeValues={":pk": {"S": "0"}})
        assert found == sorted(set(found), reverse=not forward)
        assert before <= set(found) <= sent

    def scan():
        before = acknowledged.copy()
        found = [each for segment in range(5) for each in
                 keys_of(random.choice(clients), "scan", Segment=segment, TotalSegments=5)]
        assert len(found) == len(set(found)) and before <= set(found) <= sent
        passes.append(len(found))

    def query_both_ways():
        query(True)
        query(False)

    writers = [lambda client=client: write(client) for client in clients]
    with repeating(*writers, query_both_ways, scan) as wait:
        wait(lambda: len(cluster.partitions(TABLE)) > 36 and len(passes) > 2, "three dozen splits")
    query_both_ways()
    scan()
    assert passes[-1] == len(sent) == len(acknowledged)

    until(lambda: all(each["bytes"] < 2**20 and not each["operation"]
                      for each in cluster.partitions(TABLE)), "the splits to end")
    until(lambda: sum(each["items"] for each in cluster.partitions(TABLE)) == len(sent),
          "the counts")
    partitions = cluster.partitions(TABLE)
    assert [each["end"] for each in partitions[:-1]] == [each["start"] for each in partitions[1:]]
    assert min(each["bytes"] for each in partitions) > 2**20 / 3, "a cut was far from the middle"
    lines = cluster.stator("status", "--table", TABLE).stdout.splitlines()
    assert sum(line.startswith(TABLE) for line in lines) == len(partitions)
    assert max(map(len, lines)) < 170


def test_heat_splits_a_partition_only_where_that_helps(start_cluster):
    cluster = start_cluster(split_write_units=100, split_read_units=100, split_after_s=0)
    serials = itertools.count()
    next_key = {
        "spread": lambda: item_key("k", random.getrandbits(30)),
        "single": lambda: item_key("celebrity", 7),
        "rising": lambda: item_key("journal", next(serials)),
    }

    def writer(table):
        cluster.create_table(table, pk="S", sk="N")
        call = cluster.nodes[0].connect()
        return lambda: call("BatchWriteItem", RequestItems={table: [
            {"PutRequest": {"Item": next_key[table]() | {"v": {"S": "x" * 3000}}}}]})

    def reason(table):
        return cluster.partitions(table)[0]["not_split"]

    with repeating(*map(writer, next_key)) as wait:
        wait(lambda: len(cluster.partitions("spread")) > 1, "a split")
        wait(lambda: reason("single") and reason("rising"), "the reasons")
    until(lambda: len({each["leader"] for each in cluster.partitions("spread")} - {None}) > 1,
          "the halves to have different leaders")
    [single], [rising] = cluster.partitions("single"), cluster.partitions("rising")
    printed = cluster.stator("status").stdout
    assert (f"Partition {single['id']} of single is not split, because its load was on one item: "
            '"celebrity" 7\n') in printed
    assert (f"Partition {rising['id']} of rising is not split, because its load was on a sort key "
            'that keeps rising or falling: "journal" ') in printed


def test_deleting_a_table_gives_the_disk_space_back(start_cluster):
    cluster = start_cluster(initial_partitions=3, memtable_bytes="1MiB")
    client = cluster.nodes[0].client()
    for table in TABLE, "kept":
        cluster.create_table(table)
    client.put_item(TableName="kept", Item=key("k"))
    for n in range(60):
        client.put_item(TableName=TABLE, Item=key(str(n)) | {"v": {"B": os.urandom(300_000)}})
    until(lambda: min(node.disk_bytes("store") for node in cluster.nodes) > 15e6, "full stores")
    client.delete_table(TableName=TABLE)
    until(lambda: max(node.disk_bytes("store") for node in cluster.nodes) < 1e6, "empty stores")
    assert client.scan(TableName="kept", ConsistentRead=True)["Count"] == 1
