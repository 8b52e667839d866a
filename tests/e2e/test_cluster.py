"""Clusters of other shapes, and clusters that are harmed."""
import collections
import contextlib
import itertools
import json
import re
import signal

import pytest

from harness import until
from workload import TABLE, Load, key, scan


def is_up(cluster, node, through):
    [listed] = [each for each in cluster.status(through)["nodes"] if each["name"] == node.name]
    return listed["up"]


@pytest.mark.parametrize("nodes, workers", [(3, 1), (3, 3), (6, 2)])
def test_every_node_reaches_partitions_spread_over_the_zones(start_cluster, nodes, workers):
    cluster = start_cluster("--nodes", nodes, workers=workers, initial_partitions=12)
    cluster.create_table(TABLE)
    calls = [node.connect() for node in cluster.nodes for _ in range(workers)]
    written = {str(n): key(str(n)) for n in range(300)}
    for item, call in zip(written.values(), itertools.cycle(calls)):
        call("PutItem", TableName=TABLE, Item=item)
    for node in cluster.nodes:
        assert scan(node) == written

    partitions = cluster.partitions(TABLE)
    assert len(partitions) == 12
    for partition in partitions:
        assert sorted(cluster.node(name).zone for name in partition["replicas"]) == ["a", "b", "c"]
    assert len({name for partition in partitions for name in partition["replicas"]}) == nodes
    until(lambda: collections.Counter(
        each["leader"] and cluster.node(each["leader"]).zone for each in cluster.partitions(TABLE)
    ) == {"a": 4, "b": 4, "c": 4}, "each zone to lead a third")


def test_a_node_with_another_secret_is_refused(start_cluster):
    cluster = start_cluster()
    first, _, stranger = cluster.nodes
    cluster.create_table(TABLE)
    stranger.kill()
    proper = stranger.config.read_text()
    stranger.config.write_text(re.sub(r"(?m)^cluster_secret.*", r"\g<0>-but-wrong", proper))
    stranger.start()
    until(lambda: any("another cluster_secret" in node.log.read_text() for node in cluster.nodes),
          "a complaint")
    first.connect()("PutItem", TableName=TABLE, Item=key("k"))
    assert until(lambda: stranger.connect().send("Stator.Ready", b"{}"), "an answer").status == 503
    assert not is_up(cluster, stranger, through=first)

    stranger.config.write_text(proper)
    stranger.restart()
    assert list(scan(stranger)) == ["k"]


def test_killing_each_node_and_then_all_loses_no_write_and_repeats_none(start_cluster):
    cluster = start_cluster(initial_partitions=3, workers=2)
    cluster.create_table(TABLE)
    with contextlib.closing(Load(cluster.nodes)) as load:
        for victim in cluster.nodes:
            load.await_writes(cluster.nodes)
            victim.kill()
            load.await_writes(node for node in cluster.nodes if node is not victim)
            victim.restart()
        load.await_writes(cluster.nodes)
        for node in cluster.nodes:
            node.signal(signal.SIGKILL)
        for node in cluster.nodes:
            node.kill()
            node.start()
        load.await_writes(cluster.nodes)
    copies = [scan(node) for node in cluster.nodes]
    load.check(copies[0])
    assert copies[0] == copies[1] == copies[2]


@pytest.mark.parametrize("log_bytes", ["256MiB", "1MiB"])
def test_overwrites_that_only_the_log_has_survive_killing_all(start_cluster, log_bytes):
    """New items make the store flush a progress that is ahead of the overwrites held back."""
    cluster = start_cluster(log_bytes=log_bytes, log_segment_bytes="256KiB", memtable_bytes="1MiB")
    cluster.create_table(TABLE)
    client, expected = cluster.nodes[0].client(), {}
    for n in range(150):
        for name, size in (f"hot{n % 5}", 1), (f"warm{min(n // 2, 60)}", 1), (f"new{n}", 4000):
            item = expected[name] = key(name) | {"v": {"S": f"{n:5}" * size}}
            client.put_item(TableName=TABLE, Item=item)
    for node in cluster.nodes:
        node.signal(signal.SIGKILL)
    for node in cluster.nodes:
        node.kill()
        node.start()
    for node in cluster.nodes:
        assert until(lambda: scan(node), "a leader") == expected


def test_a_frozen_leader_that_was_replaced_serves_no_stale_read(start_cluster):
    cluster = start_cluster()
    cluster.create_table(TABLE)
    read = json.dumps({"TableName": TABLE, "Key": key("k"), "ConsistentRead": True}).encode()
    cluster.nodes[0].connect()("PutItem", TableName=TABLE, Item=key("k"))
    for version in range(3):
        leader = cluster.leader(TABLE)
        other = next(node for node in cluster.nodes if node is not leader)
        readers = [leader.connect() for _ in range(4)]
        for reader in readers:
            reader.send("GetItem", read).result()

        # Reads start to arrive before any news of a successor, and are whole after its write.
        leader.freeze()
        item = key("k") | {"version": {"N": str(version)}}
        for reader in readers:
            reader.http.putrequest("POST", "/", skip_host=True)
            for header in (reader.sign("GetItem", read) | {"Content-Length": len(read)}).items():
                reader.http.putheader(*header)
            reader.http.endheaders(read[:-1])
        until(lambda: other.connect()("PutItem", TableName=TABLE, Item=item) == {}, "a new leader")
        for reader in readers:
            reader.http.send(read[-1:])
        leader.thaw()
        for reader in readers:
            assert json.load(reader.http.getresponse()) == {"Item": item}
        until(lambda: cluster.leader(TABLE) is cluster.leader(TABLE, leader), "agreement")


def test_a_node_that_fell_behind_the_log_catches_up_by_snapshot(start_cluster):
    cluster = start_cluster(log_bytes="1MiB", log_segment_bytes="256KiB", initial_partitions=2)
    first, second, laggard = cluster.nodes
    cluster.create_table(TABLE)
    call = first.connect()
    call("PutItem", TableName=TABLE, Item=key("deleted"))
    assert list(scan(laggard)) == ["deleted"]
    laggard.kill()

    until(lambda: call("DeleteItem", TableName=TABLE, Key=key("deleted")) == {}, "a leader")
    expected = {}
    for n in range(300):
        item = expected[str(n % 100)] = key(str(n % 100)) | {"v": {"S": f"{n:5}" * 20_000}}
        until(lambda: call("PutItem", TableName=TABLE, Item=item) == {}, "a write")
    # Of these 30 MB, no log keeps even the 10 MB that are current.
    until(lambda: max(first.disk_bytes("log"), second.disk_bytes("log")) < 5_000_000,
          "the logs to be cut")
    laggard.restart()

    # From here on no write succeeds unless the laggard has all that came before it.
    second.kill()
    for name in "abcdefghijkl":
        expected[name] = key(name)
        until(lambda: call("PutItem", TableName=TABLE, Item=key(name)) == {}, "the laggard")

    # And now the laggard alone has the latest entries, so it must lead, and serve its own copy.
    first.kill()
    laggard.kill()
    for node in second, laggard:
        node.start()
    assert until(lambda: scan(laggard), "a scan") == expected
    assert scan(second) == expected
