"""Nodes that come and go, and the commands that place partitions on them."""
import contextlib
import json
import os
import shutil
import socket

import pytest

from harness import until
from workload import TABLE, Load, key, scan


def succeed(cluster, *arguments):
    """The command's last line."""
    result = cluster.stator(*arguments)
    assert result.returncode == 0, result
    return result.stdout.splitlines()[-1]


def refuse(cluster, *arguments, reason):
    result = cluster.stator(*arguments)
    assert result.returncode != 0 and reason in result.stderr and not result.stdout, result


def listed(cluster, node):
    """What the status says of the nodes that have this one's name."""
    return [each for each in cluster.status()["nodes"] if each["name"] == node.name]


def await_up(cluster, *nodes, up=True):
    """The coordinator is one of the first three nodes, so each of those that run is asked."""
    for through in (node for node in cluster.nodes[:3] if node.should_run):
        until(lambda: {node.name for node in nodes} <= {
            each["name"] for each in cluster.status(through)["nodes"] if each["up"] == up}, "news")


def fill(cluster, count=100, size=10_000):
    cluster.create_table(TABLE)
    client = cluster.nodes[0].client()
    for n in range(count):
        client.put_item(TableName=TABLE, Item=key(str(n)) | {"v": {"B": os.urandom(size)}})
    return scan(cluster.nodes[0])


def is_whole(cluster):
    """Every group has a leader, nothing under way, and a current replica in each zone."""
    status = cluster.status()
    zones = {node["name"]: node["zone"] for node in status["nodes"] if node["up"]}
    return all(group["leader"] and not group["operation"] and group["lag"] == [0, 0, 0]
               and [zones.get(name) for name in group["replicas"]] == ["a", "b", "c"]
               for group in [status["coordinator"], *status["partitions"]])


def test_an_operator_splits_moves_and_pins(start_cluster):
    cluster = start_cluster(move_bytes_per_s="1MiB")
    a1, b1, c1 = cluster.nodes
    items = fill(cluster, 240)
    c2 = cluster.add_node("c")
    [partition] = cluster.partitions(TABLE)
    parent = partition["id"]
    for group in 0, parent:  # pinned, so that the balancer leaves them to this test
        assert f"is led by {b1.name}," in succeed(cluster, "lead", group, "--to", b1.name)
    assert cluster.leader(TABLE) is b1 and cluster.status()["coordinator"]["leader"] == b1.name
    await_up(cluster, c2)
    until(lambda: is_whole(cluster), "rest")

    assert "moving from" in succeed(cluster, "move", parent, "--to", c2.name, "--no-wait")
    c2.freeze()
    refuse(cluster, "split", parent, reason="is being split, moved or deleted")
    c2.thaw()
    until(lambda: " of 2.3 MiB sent" in cluster.stator("status").stdout, "the move's progress")
    until(lambda: is_whole(cluster), "the move")
    assert cluster.partitions(TABLE)[0]["replicas"] == [a1.name, b1.name, c2.name]

    child = int(succeed(cluster, "split", parent).split()[-1])
    assert [(each["id"], each["items"] in range(115, 126))
            for each in until(lambda: is_whole(cluster) and cluster.partitions(TABLE), "the halves")
            ] == [(parent, True), (child, True)]
    assert succeed(cluster, "move", "--from", c2.name, parent, "--to", listed(cluster, c1)[0]["id"]
                   ) == f"Partition {parent} is on {a1.name}, {b1.name}, {c1.name}, and pinned"
    assert f"Partition {parent} of {TABLE} is pinned" in cluster.stator("status").stdout
    assert scan(c2) == items


def test_the_balancer_takes_only_what_is_unpinned(start_cluster):
    cluster = start_cluster(initial_partitions=4)
    cluster.create_table(TABLE)
    first = cluster.nodes[0].name
    ids = [each["id"] for each in cluster.partitions(TABLE)]
    for partition in ids:
        succeed(cluster, "lead", partition, "--to", first, "--no-wait")
    until(lambda: {each["leader"] for each in cluster.partitions(TABLE)} == {first}, "one leader")
    succeed(cluster, "unpin", ids[2])
    until(lambda: cluster.partitions(TABLE)[2]["leader"] not in (first, None), "the balancer")
    assert [each["leader"] == first for each in cluster.partitions(TABLE)] == [1, 1, 0, 1]


def test_what_would_break_a_rule_is_refused_with_the_reason(start_cluster):
    cluster = start_cluster()
    a1, b1, c1 = cluster.nodes
    cluster.create_table(TABLE)
    partition = cluster.partitions(TABLE)[0]["id"]
    for group in 0, partition:
        succeed(cluster, "lead", group, "--to", a1.name)
    c2, router, stray = (cluster.add_node("c"), cluster.add_node("b", roles="router"),
                         cluster.add_node("d"))
    await_up(cluster, c2, router, stray)
    for *arguments, reason in [
        ("split", "PARTITION is missing"),
        ("split", "seven", "PARTITION must be a number"),
        ("split", 1, 2, "unexpected argument '2'"),
        ("split", 99, "stator split: there is no partition 99\n"),
        ("split", 0, "never split"),
        ("unpin", 99, "there is no partition 99"),
        ("move", partition, "--to is missing"),
        ("move", partition, "--to", "nobody", "there is no node nobody"),
        ("move", partition, "--to", c1.name, "already has a replica"),
        ("move", partition, "--to", c2.name, "--from", b1.name, "in different zones"),
        ("move", partition, "--to", c2.name, "--from", router.name, "has no replica"),
        ("move", partition, "--to", router.name, "takes no replicas"),
        ("move", partition, "--to", stray.name, "in none of the cluster's three zones"),
        ("lead", partition, "--to", c2.name, "has no replica"),
        ("node", "drain", "NODE is missing"),
        ("node", "paint", c1.name, "must be drain, resume or remove"),
        ("node", "drain", b1.name, "no other storage node is up in the zone"),
        ("node", "remove", c1.name, "drain it first"),
        ("status", "--table", "absent", "there is no table absent"),
    ]:
        refuse(cluster, *arguments, reason=reason)

    # The coordinator keeps its quorum, on a1 and c2, while the table's partition loses its own.
    succeed(cluster, "move", 0, "--to", c2.name)
    for node in b1, c1:
        node.kill()
    await_up(cluster, b1, c1, up=False)
    refuse(cluster, "lead", partition, "--to", c1.name, reason="cannot lead: it is down")
    refuse(cluster, "move", partition, "--to", c2.name, reason="has no quorum")
    refuse(cluster, "node", "remove", c1.name, reason="has no quorum without")


def test_nodes_with_one_role_join_and_a_founder_is_drained_and_removed(start_cluster):
    cluster = start_cluster(initial_partitions=6)
    founder = cluster.nodes[1]
    cluster.create_table(TABLE)
    router, store = cluster.add_node("b", roles="router"), cluster.add_node("b", roles="storage")
    router.wait_until_ready()
    await_up(cluster, store)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", store.port))

    with contextlib.closing(Load([router])) as load:
        load.await_writes([router])
        assert succeed(cluster, "node", "drain", founder.name) == f"{founder.name} is drained"
        assert "up, drained" in cluster.stator("status").stdout
        for node, replicas in (founder, 0), (router, 0), (store, 7):
            assert listed(cluster, node)[0]["replicas"] == replicas
        succeed(cluster, "node", "resume", founder.name)
        until(lambda: listed(cluster, founder)[0]["replicas"], "replicas to come back")
        succeed(cluster, "node", "drain", founder.name)
        identity = listed(cluster, founder)[0]["id"]
        assert succeed(cluster, "node", "remove", founder.name) == f"{founder.name} is removed"
        assert not listed(cluster, founder)
        refuse(cluster, "node", "resume", identity, reason="removed for good")
        founder.kill()
        load.await_writes([router])
    assert not load.unknown
    load.check(scan(router))
    until(lambda: is_whole(cluster), "whole groups")


def test_a_dead_node_is_replaced_under_load_and_discards_its_data_if_it_returns(start_cluster):
    cluster = start_cluster("--nodes", 6, initial_partitions=12, repair_after_s=2,
                            memtable_bytes="256KiB")
    a1, victim, c1, *_ = cluster.nodes
    items = fill(cluster, 60, 100_000)
    until(lambda: victim.disk_bytes("store") > 1.5e6, "the victim's data to be on disk")
    succeed(cluster, "lead", 0, "--to", victim.name)
    with contextlib.closing(Load([a1, c1])) as load:
        load.await_writes([a1, c1])
        victim.kill()
        until(lambda: not listed(cluster, victim)[0]["replicas"], "the repair")
        load.await_writes([a1, c1])
    until(lambda: is_whole(cluster), "whole groups")

    # Drained, so that it is given nothing new.
    succeed(cluster, "node", "drain", victim.name)
    victim.restart()
    until(lambda: victim.disk_bytes("store") < 0.5e6, "the old replicas to go")

    # Without zone c, every quorum needs a rebuilt replica.
    for node in cluster.nodes[2::3]:
        node.kill()
    found = until(lambda: scan(victim), "a scan")
    assert {name: found.pop(name) for name in items} == items
    load.check(found)


def test_a_wiped_disk_comes_back_as_a_new_node_and_is_filled(start_cluster):
    cluster = start_cluster(initial_partitions=4)
    _, other, wiped = cluster.nodes
    items = fill(cluster)
    [before] = listed(cluster, wiped)
    wiped.kill()
    shutil.rmtree(wiped.config.parent / "data")
    wiped.restart()
    until(lambda: [each["id"] != before["id"] for each in listed(cluster, wiped)] == [True]
          and is_whole(cluster), "the new node to be filled")
    other.kill()
    assert until(lambda: scan(wiped), "a scan") == items


def test_three_added_nodes_get_even_shares(start_cluster):
    cluster = start_cluster(initial_partitions=48)
    items = fill(cluster, 600)
    added = [cluster.add_node(zone) for zone in "abc"]

    def is_even():
        nodes = cluster.status()["nodes"]
        means = {share: sum(node[share] for node in nodes) / 6
                 for share in ("replicas", "bytes", "leaders")}
        return len(nodes) == 6 and all(0.8 * mean <= node[share] <= 1.2 * mean
                                       for node in nodes for share, mean in means.items())

    until(lambda: is_even() and is_whole(cluster), "even shares")
    assert scan(added[0]) == items
    rows = [line.split() for line in cluster.stator("status").stdout.splitlines()]
    assert [row[1:3] for row in rows if row[:1] == [TABLE]] == [["48", "600"]]
    status = json.loads(cluster.stator("status", "--json", "--table", TABLE).stdout)
    assert len(status["partitions"]) == 48
