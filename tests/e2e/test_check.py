"""`stator check`."""
import json

from harness import run
from workload import TABLE, Load


def check(cluster, *flags):
    return run("stator", "check", "--endpoint", cluster.nodes[0].endpoint, *flags,
               **cluster.environment())


def test_it_succeeds_only_if_every_replica_answers_alike(start_cluster):
    cluster = start_cluster(workers=2, initial_partitions=3)
    cluster.create_table(TABLE)
    load = Load(cluster.nodes)
    try:
        load.await_writes(cluster.nodes[:1])
        result = check(cluster)
        assert (result.returncode, result.stdout) == (
            0, "All replicas are equal, in 4 partitions.\n")
        result = check(cluster, "--table", TABLE, "--json")
    finally:
        load.close()
    assert result.returncode == 0
    partitions = json.loads(result.stdout)["partitions"]
    assert [(each["table"], each["state"]) for each in partitions] == 3 * [(TABLE, "equal")]
    checksums = [{replica["checksum"] for replica in each["replicas"]} for each in partitions]
    assert [len(each) for each in checksums] == [1, 1, 1] and len(set.union(*checksums)) == 3

    result = check(cluster, "--table", "absent")
    assert result.returncode == 1 and "there is no table absent" in result.stderr

    cluster.nodes[2].kill()
    result = check(cluster)
    assert result.returncode == 1 and "in 4 of 4 partitions" in result.stderr
    assert result.stdout.count(f"{cluster.nodes[2].name}: no answer") == 4
    assert "(the catalog)" in result.stdout
    assert check(cluster, "--json").returncode == 1
