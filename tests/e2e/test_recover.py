"""`stator recover`: a new cluster from the data of one zone."""
import json
import re
import shutil

import sample
from backups import await_active, await_restorable, set_recovery
from harness import run, table_request, until
from sample import fingerprint


def data_of(node):
    return node.config.parent / "data"


def recover(copies, target, *options):
    return run("stator", "recover", *(f"--from={copy}" for copy in copies), "--to", target,
               *options)


def test_one_zone_becomes_a_cluster_that_no_old_node_joins(start_cluster, tmp_path):
    old = start_cluster("--nodes", 6, initial_partitions=2, workers=1)
    for node in old.nodes:
        if node.zone == "b":
            node.kill()  # so that zone c has all that is acknowledged
    sample.write(old)
    set_recovery(old.nodes[0].client(), sample.STREAMED, True)
    key = old.stator("key", "create", "reader", "--json")
    assert key.returncode == 0, key.stderr
    copies = [data_of(node) for node in old.nodes if node.zone == "c"]
    assert "in use" in recover(copies, tmp_path / "new").stderr
    for node in old.nodes:
        node.kill()
    before = [fingerprint(copy) for copy in copies]

    for given, target, options, refusal in [
        (copies[:1], "new", [], "--allow-missing"),
        (copies[:1] * 2, "new", [], "in use"),
        ([tmp_path / "absent"], "new", [], "cannot find"),
        ([old.nodes[0].config.parent], "new", [], "no node's data directory"),
        (copies, copies[0] / "new", [], "must not change"),
        (copies, old.directory, [], "is not empty"),
        (copies, "new", ["--zone=x", "--zone=y", "--zone=x"], "three different"),
    ]:
        result = recover(given, tmp_path / target, *options)
        assert result.returncode == 1 and refusal in result.stderr, result.stderr
    partial = recover(copies[:1], tmp_path / "partial", "--allow-missing",
                      "--zone=z", "--zone=y", "--zone=x")
    assert "No copy was given of us-east-1c-2" in partial.stdout, partial.stderr
    assert sorted(path.name for path in (tmp_path / "partial").iterdir()) == ["x-1", "y-1", "z-1"]

    result = recover(copies, tmp_path / "new")
    assert result.returncode == 0, result.stderr
    assert re.search(r"(?m)^sample +30 +2 ", result.stdout)
    assert "streamed: it has a new stream" in result.stdout and "No copy" not in result.stdout
    assert [fingerprint(copy) for copy in copies] == before

    for folder in (tmp_path / "new").iterdir():
        (tmp_path / f"again/us-east-1{folder.name}").mkdir(parents=True)
        shutil.move(folder, tmp_path / f"again/us-east-1{folder.name}/data")
    new = start_cluster("--nodes", 6, directory=tmp_path / "again", workers=1)
    sample.check_tables(new)
    await_restorable(new.nodes[0].client(), sample.STREAMED, 1)
    assert "reader" in new.stator("key", "list").stdout
    new.nodes[1].client().put_item(TableName=sample.STREAMED, Item={"pk": {"S": "new"}})
    assert [record["eventName"] for record in sample.stream_records(new)] == ["INSERT"]

    # Even with the new cluster's secret and seeds.
    stranger = old.nodes[0]
    settings = dict(re.findall(r"(?m)^(\w+) = (.*)$", new.nodes[0].config.read_text()))
    stranger.config.write_text(re.sub(r"(?m)^(seeds|cluster_secret) = .*$",
                                      lambda line: f"{line[1]} = {settings[line[1]]}",
                                      stranger.config.read_text()))
    stranger.start()
    until(lambda: "belongs to another cluster" in stranger.log.read_text(), "the refusal")
    assert len(json.loads(new.stator("status", "--json").stdout)["nodes"]) == 6


def test_a_global_table_is_recovered_apart_from_its_other_regions(start_cluster, tmp_path):
    def clients(cluster):
        return [cluster.region(region)[0].client() for region in ("us-east-1", "eu-west-1")]

    def keys(client):
        return sorted(item["pk"]["S"] for item in client.scan(TableName="shared")["Items"])

    old = start_cluster("--regions", "us-east-1,eu-west-1", workers=1)
    east, west = clients(old)
    east.create_table(**table_request("shared", pk="S"))
    east.update_table(TableName="shared", ReplicaUpdates=[{"Create": {"RegionName": "eu-west-1"}}])
    until(lambda: {replica["ReplicaStatus"] for client in (east, west) for replica in
                   client.describe_table(TableName="shared")["Table"]["Replicas"]} == {"ACTIVE"},
          "the replica")
    east.put_item(TableName="shared", Item={"pk": {"S": "before"}})
    until(lambda: keys(west) and keys(old.region("us-east-1")[2].client()), "the write")
    lost = [data_of(node) for node in old.region("us-east-1")]
    old.stop()
    assert "shared: it is no longer global" in recover(lost[2:], tmp_path / "new").stdout
    for data, zone in zip(lost, "abc"):
        shutil.rmtree(data)
        shutil.move(tmp_path / f"new/{zone}-1", data)

    east, west = clients(start_cluster(workers=1))
    assert not east.describe_table(TableName="shared")["Table"].get("Replicas")
    west.put_item(TableName="shared", Item={"pk": {"S": "after"}})
    until(lambda: not west.describe_table(TableName="shared")["Table"].get("Replicas"), "removal")
    assert (keys(east), keys(west)) == (["before"], ["after", "before"])


def test_a_backup_that_was_finished_after_the_copy_is_kept(start_cluster, tmp_path):
    old = start_cluster("--nodes", 3, workers=1)
    client, store = old.nodes[0].client(), old.directory / "backups/us-east-1"
    old.create_table("orders", pk="S")
    away = store.rename(tmp_path / "away")
    arn = client.create_backup(TableName="orders", BackupName="last")["BackupDetails"]["BackupArn"]
    until(lambda: old.status(old.nodes[2])["backups"][0]["error"], "the backup to be held up")
    old.nodes[2].kill()
    copy = data_of(old.nodes[2])
    away.rename(store)
    until(lambda: not old.status()["backups"], "the backup")
    old.stop()

    result = recover([copy], tmp_path / "new")
    assert result.returncode == 0, result.stderr
    for folder in (tmp_path / "new").iterdir():
        (tmp_path / f"again/us-east-1{folder.name}").mkdir(parents=True)
        shutil.move(folder, tmp_path / f"again/us-east-1{folder.name}/data")
    new = start_cluster("--nodes", 3, directory=tmp_path / "again", workers=1,
                        backup_location=store)
    client = new.nodes[0].client()
    client.restore_table_from_backup(TargetTableName="restored", BackupArn=arn)
    await_active(client, "restored")


def test_a_copy_without_its_log_is_taken_only_with_allow_missing(start_cluster, tmp_path):
    """The store is flushed while an overwrite is held back, which only the log could bring."""
    old = start_cluster(memtable_bytes="1MiB", workers=1)
    old.create_table("items")
    call = old.nodes[0].connect()
    for n in range(200):
        for name, size in ("hot", 1), (str(n), 4000):
            item = {"pk": {"S": name}, "v": {"S": f"{n:5}" * size}}
            call("PutItem", TableName="items", Item=item)
    for node in old.nodes:
        node.kill()
    copy = data_of(old.nodes[0])
    shutil.rmtree(copy / "log")

    refused = recover([copy], tmp_path / "new")
    assert refused.returncode == 1 and "--allow-missing" in refused.stderr, refused.stderr
    result = recover([copy], tmp_path / "new", "--allow-missing")
    assert result.returncode == 0 and "have no log" in result.stdout, result.stderr
    assert int(re.search(r"(?m)^items +(\d+) ", result.stdout)[1]) > 50
