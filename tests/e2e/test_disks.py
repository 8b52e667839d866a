"""Real files that are damaged, and real disks that are full."""
import pytest

from harness import run, until
from workload import TABLE, key, scan

SMALL = {"workers": 1, "memtable_bytes": "1MiB", "log_bytes": "4MiB", "log_segment_bytes": "1MiB"}


def put_items(node, count, size=10000, prefix=""):
    call = node.connect()
    items = {f"{prefix}{n}": key(f"{prefix}{n}") | {"pad": {"S": "x" * size}} for n in range(count)}
    for item in items.values():
        call("PutItem", TableName=TABLE, Item=item)
    return items


def listed(cluster, node):
    return [each for each in cluster.status()["nodes"] if each["name"] == node.name]


def are_equal(cluster):
    partitions = cluster.nodes[0].connect()("Stator.Check")["partitions"]
    return all(each["state"] == "equal" for each in partitions)


def flip_byte(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 0x10]))


def flip_in_log(data):
    flip_byte(min((data / "log").glob("*-*")), 60)


def flip_in_tables(data):
    """In each, since RocksDB may have finished with some."""
    for path in (data / "store").glob("*.sst"):
        flip_byte(path, path.stat().st_size // 2)


def flip_in_manifest(data):
    flip_byte(max((data / "store").glob("MANIFEST-*")), 10)


def remove_tables(data):
    for path in (data / "store").glob("*.sst"):
        path.unlink()


@pytest.mark.parametrize("harm, cause", [(flip_in_log, "the Raft log"),
                                         (flip_in_tables, "checksum mismatch"),
                                         (flip_in_manifest, "checksum mismatch"),
                                         (remove_tables, "No such file")])
def test_a_damaged_node_is_rebuilt_and_reported(start_cluster, harm, cause):
    cluster = start_cluster(**SMALL)
    cluster.create_table(TABLE)
    items = put_items(cluster.nodes[0], 150)
    victim = cluster.nodes[2]
    data = victim.config.parent / "data"
    until(lambda: "sst" in str(list((data / "store").iterdir())) and are_equal(cluster), "a flush")
    [before] = listed(cluster, victim)
    victim.kill()
    harm(data)

    victim.start()

    def reads_until_it_ends():
        assert victim.has_ended() or scan(victim) == items
        return victim.has_ended()

    until(reads_until_it_ends, "the damage to be noticed")
    victim.wait_until_ended()
    victim.start()
    until(lambda: len(nodes := listed(cluster, victim)) == 1 and nodes[0]["id"] != before["id"]
          and are_equal(cluster), "the node to be rebuilt")

    assert scan(victim) == items
    damage = listed(cluster, victim)[0]["rebuilt_after_damage"]
    assert damage["former_id"] == before["id"] and cause in damage["cause"]
    for folder in ["log", "store"]:
        assert any((data / f"damaged-{before['id']}-{folder}").iterdir())
    assert f"damaged-{before['id']}-" in victim.log.read_text()
    shown = run("stator", "status", "--endpoint", victim.endpoint, **cluster.environment())
    assert f"{victim.name} was rebuilt after damage" in shown.stdout
