"""Real files that are damaged, and real disks that are full."""
import os
import subprocess
from pathlib import Path

import pytest

from harness import ApiError, run, until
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


MIB = 1 << 20
DISK_BYTES = 48 * MIB
needs_mounts = pytest.mark.skipif(
    subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0,
    reason="mounting a small disk needs root")


class SmallDisk:
    """Restarts a node with its data on a tmpfs that only its own mount namespace has."""

    def __init__(self, node, full=False):
        data = node.config.parent / "data"
        node.kill()
        saved = data.rename(data.with_name("saved"))
        data.mkdir()
        script = (f'mount -t tmpfs -o size={DISK_BYTES} small "$1" && cp -a "$2/." "$1" '
                  f'&& rm -r "$2" && fallocate -l {DISK_BYTES - 8 * MIB if full else 1} '
                  '"$1/filler" '
                  '&& shift 2 && exec "$@"')
        node.start("unshare", "--mount", "--propagation", "private", "sh", "-c", script, "sh",
                   data, saved)
        if full:
            until(lambda: "the disk is full" in node.log.read_text(), "the node to try")
        else:
            node.wait_until_ready()
        self.path = Path(f"/proc/{node.pid}/root{data}")
        found = os.statvfs(self.path)
        assert found.f_blocks * found.f_frsize == DISK_BYTES
        assert self.path.stat().st_dev != data.stat().st_dev

    def free_bytes(self):
        found = os.statvfs(self.path)
        return found.f_bavail * found.f_frsize

    def fill(self):
        with (self.path / "filler").open("ab", buffering=0) as filler:
            with pytest.raises(OSError, match="No space left"):
                for _ in range(2 * DISK_BYTES // MIB):
                    filler.write(bytes(MIB))

    def free(self):
        (self.path / "filler").unlink()


@needs_mounts
def test_a_node_outlasts_a_disk_that_something_else_fills(start_cluster):
    cluster = start_cluster(**SMALL)
    victim = cluster.nodes[2]
    disk = SmallDisk(victim)
    cluster.create_table(TABLE)
    cluster.create_table("other")
    items = put_items(victim, 20, 100000, "before")
    disk.fill()
    cluster.nodes[0].connect()("DeleteTable", TableName="other")  # which needs a flush
    until(lambda: "the store cannot" in victim.log.read_text(), "the store to run out of space")
    items |= put_items(victim, 60, 100000, "during")
    until(lambda: listed(cluster, victim)[0]["short_of_space"], "the status to show it")
    assert scan(victim) == items
    disk.free()
    until(lambda: not listed(cluster, victim)[0]["short_of_space"] and are_equal(cluster),
          "the node to catch up")
    assert victim.log.read_text().count("starting again") == 1
    assert scan(victim) == items


@needs_mounts
def test_a_node_outlasts_a_disk_that_fills_during_a_snapshot(start_cluster):
    cluster = start_cluster(**SMALL, move_bytes_per_s="8MiB")
    victim = cluster.nodes[2]
    cluster.create_table(TABLE)
    victim.kill()
    put_items(cluster.nodes[0], 100, 100000)
    disk = SmallDisk(victim)
    staging = disk.path / "store/staging"
    until(lambda: any(staging.iterdir()), "a snapshot")
    disk.fill()
    until(lambda: not any(staging.iterdir()), "the snapshot to be abandoned")
    disk.free()
    until(lambda: are_equal(cluster), "the node to catch up")


@needs_mounts
def test_a_node_that_starts_on_a_full_disk_waits_for_room(start_cluster):
    cluster = start_cluster(**SMALL)
    SmallDisk(cluster.nodes[2], full=True).free()
    cluster.nodes[2].wait_until_ready()


@needs_mounts
def test_a_cluster_that_has_filled_its_disks_can_be_emptied(start_cluster):
    cluster = start_cluster(**SMALL)
    disks = [SmallDisk(node) for node in cluster.nodes]
    cluster.create_table(TABLE)
    cluster.create_table("other")
    call = cluster.nodes[0].connect()
    with pytest.raises(ApiError) as refusal:
        for n in range(DISK_BYTES // 100000):
            item = key(str(n)) | {"pad": {"S": os.urandom(50000).hex()}}
            call("PutItem", TableName=TABLE, Item=item)
    assert refusal.value.type == "ThrottlingException"
    until(lambda: call("DeleteItem", TableName=TABLE, Key=key("0")) == {}, "a delete")
    call("DeleteTable", TableName=TABLE)
    until(lambda: all(disk.free_bytes() > DISK_BYTES // 2 for disk in disks), "the space")
    until(lambda: call("PutItem", TableName="other", Item=key("a")) == {}, "a write")


def test_flushes_and_compactions_yield_to_requests(cluster):
    pid = cluster.nodes[0].pid
    own = os.getpriority(os.PRIO_PROCESS, pid)
    for name in "rocksdb:high\n", "rocksdb:low\n":
        [thread] = [each for each in Path(f"/proc/{pid}/task").iterdir()
                    if (each / "comm").read_text() == name]
        assert os.getpriority(os.PRIO_PROCESS, int(thread.name)) == min(own + 10, 19)
