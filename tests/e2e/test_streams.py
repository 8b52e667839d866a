"""DynamoDB Streams, through boto3."""
import base64
import json
import os
import re
import subprocess
import threading
import zlib

import pytest
from botocore.exceptions import ClientError

from harness import PROGRAMS, ApiError, until
from streams import (Writer, create_streamed, describe, iterator_of, read_on, read_stream, replay,
                     scan, split_all, switch)

STREAMS = "DynamoDBStreams_20120810."


@pytest.fixture
def streams(cluster):
    return cluster.nodes[1].client("dynamodbstreams")


@pytest.fixture
def table(client, request):
    """The name for a table that the test creates."""
    name = re.sub(r"\W", "-", request.node.name)
    yield name
    client.delete_table(TableName=name)


def put(client, table, key, **values):
    client.put_item(TableName=table,
                    Item={"pk": {"S": key}} | {name: {"S": text} for name, text in values.items()})


def keys_of(records):
    return [record["dynamodb"]["Keys"]["pk"]["S"] for record in records]


def only_shard(streams, arn):
    [shard] = describe(streams, arn)["Shards"]
    return shard


@pytest.mark.parametrize("view", ["KEYS_ONLY", "NEW_IMAGE", "OLD_IMAGE", "NEW_AND_OLD_IMAGES"])
def test_each_view_shows_its_images(client, streams, table, view):
    arn = create_streamed(client, table, view)
    put(client, table, "k", v="one")
    put(client, table, "k", v="three")
    client.delete_item(TableName=table, Key={"pk": {"S": "k"}})
    first, second = ({"pk": {"S": "k"}, "v": {"S": text}} for text in ["one", "three"])
    records = read_stream(streams, arn)
    assert [record["eventName"] for record in records] == ["INSERT", "MODIFY", "REMOVE"]
    assert len({record["eventID"] for record in records}) == 3
    for record, old, new in zip(records, [None, first, second], [first, second, None]):
        change = record["dynamodb"]
        assert change["Keys"] == {"pk": {"S": "k"}} and change["StreamViewType"] == view
        assert change.get("OldImage") == (old if "OLD" in view else None)
        assert change.get("NewImage") == (new if "NEW" in view else None)
        assert (record["eventSource"], record["awsRegion"]) == ("aws:dynamodb", "us-east-1")
        assert "userIdentity" not in record
    assert records[1]["dynamodb"]["SizeBytes"] == 3 + 7 * ("OLD" in view) + 9 * ("NEW" in view)


def test_a_write_that_changes_nothing_has_no_record(client, streams, table):
    arn = create_streamed(client, table)
    put(client, table, "k", v="same")
    put(client, table, "k", v="same")
    client.update_item(TableName=table, Key={"pk": {"S": "k"}}, UpdateExpression="REMOVE absent")
    client.delete_item(TableName=table, Key={"pk": {"S": "other"}})
    with pytest.raises(ClientError, match="ConditionalCheckFailed"):
        client.delete_item(TableName=table, Key={"pk": {"S": "k"}},
                           ConditionExpression="attribute_not_exists(v)")
    assert [record["eventName"] for record in read_stream(streams, arn)] == ["INSERT"]


def test_an_expired_item_is_removed_by_the_service(client, streams, table):
    arn = create_streamed(client, table)
    client.update_time_to_live(TableName=table,
                               TimeToLiveSpecification={"Enabled": True, "AttributeName": "ends"})
    created = describe(streams, arn)["CreationRequestDateTime"].timestamp()
    client.put_item(TableName=table, Item={"pk": {"S": "k"}, "ends": {"N": str(int(created) - 9)}})
    [removal] = until(lambda: read_stream(streams, arn)[1:], "the item to expire")
    assert removal["userIdentity"] == {"Type": "Service", "PrincipalId": "dynamodb.amazonaws.com"}


def test_iterators_start_where_they_are_told_and_serve_on_any_node(cluster, client, streams, table):
    arn = create_streamed(client, table)
    for key in "abc":
        put(client, table, key)
    shard = only_shard(streams, arn)
    middle = read_stream(streams, arn)[1]["dynamodb"]["SequenceNumber"]
    first = shard["SequenceNumberRange"]["StartingSequenceNumber"]
    starts = {("LATEST", None): "d", ("TRIM_HORIZON", None): "abcd",
              ("AT_SEQUENCE_NUMBER", middle): "bcd", ("AFTER_SEQUENCE_NUMBER", middle): "cd",
              ("AT_SEQUENCE_NUMBER", first): "abcd", ("AFTER_SEQUENCE_NUMBER", first): "abcd"}
    iterators = {start: iterator_of(streams, arn, shard["ShardId"], *start) for start in starts}
    put(client, table, "d")
    other = cluster.nodes[2].client("dynamodbstreams")
    for start, expected in starts.items():
        assert keys_of(read_on(other, iterators[start], Limit=1)[0]) == list(expected)


def test_large_records_come_in_pages(client, streams, table):
    arn = create_streamed(client, table)
    for number in range(6):
        put(client, table, "k", v=str(number) * 400_000)
    page = streams.get_records(
        ShardIterator=iterator_of(streams, arn, only_shard(streams, arn)["ShardId"]))
    assert 0 < len(page["Records"]) < 6
    assert replay(read_stream(streams, arn)) == scan(client, table)


def test_switching_off_and_on_starts_another_stream(client, streams, table):
    old = create_streamed(client, table)
    put(client, table, "before")
    switch(client, table, None)
    put(client, table, "between")
    new = switch(client, table, "KEYS_ONLY")
    put(client, table, "after")
    assert [describe(streams, arn)["StreamStatus"] for arn in [old, new]] == ["DISABLED", "ENABLED"]
    assert keys_of(read_stream(streams, old)) == ["before"]
    assert keys_of(read_stream(streams, new)) == ["after"]
    closed = only_shard(streams, old)
    assert "EndingSequenceNumber" in closed["SequenceNumberRange"]
    assert read_on(streams, iterator_of(streams, old, closed["ShardId"], "LATEST")) == ([], None)

    page = streams.list_streams(TableName=table, Limit=1)
    assert [each["StreamArn"] for each in page["Streams"]] == [old]
    assert page["LastEvaluatedStreamArn"] == old
    page = streams.list_streams(TableName=table, Limit=1, ExclusiveStartStreamArn=old)
    assert page["Streams"] == [
        {"StreamArn": new, "TableName": table, "StreamLabel": new.rpartition("/")[2]}]
    assert "LastEvaluatedStreamArn" not in page
    assert {old, new} <= {each["StreamArn"] for each in streams.list_streams()["Streams"]}


def test_a_replay_across_splits_rebuilds_the_table(cluster, client, streams, call, table):
    arn = create_streamed(client, table)
    with Writer(cluster.nodes[0], table) as writer:
        for _ in range(2):
            writer.wait_for(100)
            split_all(cluster, table)
        writer.wait_for(100)
    records = read_stream(streams, arn)
    assert len(records) == writer.changes
    assert replay(records) == scan(client, table)

    shards = describe(streams, arn, Limit=2)["Shards"]
    ids = [shard["ShardId"] for shard in shards]
    assert len(ids) == 7 and ids == sorted(ids)
    assert re.fullmatch(r"arn:aws:dynamodb:us-east-1:\d{12}:table/[^/]+/stream/[^_/]+", arn)
    for shard in shards:
        assert re.fullmatch(r"shardId-\d{20}-[0-9a-f]{16}", shard["ShardId"])
        children = call(STREAMS + "DescribeStream", StreamArn=arn, ShardFilter={
            "Type": "CHILD_SHARDS", "ShardId": shard["ShardId"]})["StreamDescription"]["Shards"]
        assert children == [each for each in shards
                            if each.get("ParentShardId") == shard["ShardId"]]
        bounds = shard["SequenceNumberRange"]
        held, onward = read_on(streams, iterator_of(streams, arn, shard["ShardId"]))
        assert (len(children), onward is None) == (
            (2, True) if "EndingSequenceNumber" in bounds else (0, False))
        numbers = [bounds["StartingSequenceNumber"],
                   *(record["dynamodb"]["SequenceNumber"] for record in held),
                   *([bounds["EndingSequenceNumber"]] if children else []),
                   *(child["SequenceNumberRange"]["StartingSequenceNumber"]
                     for child in children[:1])]
        assert all(re.fullmatch(r"[1-9]\d{20,39}", number) for number in numbers)
        assert numbers == sorted(set(numbers), key=int)


def aged(iterator, age_ms):
    arn, _, text = iterator.rpartition("|1|")
    fields = base64.b64decode(text)
    fields = fields[:32] + (int.from_bytes(fields[32:40], "big") - age_ms).to_bytes(8, "big")
    checksum = zlib.crc32(arn.encode() + fields).to_bytes(8, "big")
    return f"{arn}|1|{base64.b64encode(fields + checksum).decode()}"


def test_bad_requests_are_refused(client, streams, call, table):
    arn = create_streamed(client, table)
    shard = only_shard(streams, arn)["ShardId"]
    iterator = iterator_of(streams, arn, shard)
    start = {"StreamArn": arn, "ShardId": shard, "ShardIteratorType": "LATEST"}
    at = start | {"ShardIteratorType": "AT_SEQUENCE_NUMBER"}
    for operation, request, expected in [
        ("ListStreams", {"TableName": "absent"}, "ResourceNotFound.*Table: absent"),
        ("ListStreams", {"Limit": 0}, "Validation.*'limit'"),
        ("ListStreams", {"ExclusiveStartStreamArn": "x" * 40}, "Validation.*Invalid StreamArn"),
        ("DescribeStream", {}, "Validation.*'streamArn'"),
        ("DescribeStream", {"StreamArn": arn.partition("/stream/")[0]}, "Invalid StreamArn"),
        ("DescribeStream", {"StreamArn": arn.replace("/stream/20", "/stream/21")}, "NotFound"),
        ("DescribeStream", {"StreamArn": arn.replace(table, "absent")}, "ResourceNotFound.*Stream"),
        ("DescribeStream", {"StreamArn": arn.replace("us-east-1", "eu-west-1")}, "NotFound"),
        ("DescribeStream", {"StreamArn": arn, "ExclusiveStartShardId": "x" * 30},
         "Invalid ShardId"),
        ("DescribeStream", {"StreamArn": arn, "ShardFilter": {"Type": "ALL"}}, "2 validation"),
        ("GetShardIterator", start | {"ShardId": "x" * 30}, "Shard does not exist"),
        ("GetShardIterator", start | {"ShardId": shard[:-16] + "0" * 16}, "Shard does not exist"),
        ("GetShardIterator", start | {"ShardIteratorType": "FIRST"}, "Validation.*enum"),
        ("GetShardIterator", start | {"SequenceNumber": "1" * 39}, "Must either specify"),
        ("GetShardIterator", at, "Must either specify"),
        ("GetShardIterator", at | {"SequenceNumber": "1" * 39}, "Invalid SequenceNumber"),
        ("GetShardIterator", at | {"SequenceNumber": "1"}, "Validation.*'sequenceNumber'"),
        ("GetRecords", {"ShardIterator": iterator, "Limit": 1001}, "Validation.*'limit'"),
        ("GetRecords", {"ShardIterator": iterator[:-4]}, "Invalid ShardIterator"),
        ("GetRecords", {"ShardIterator": aged(iterator, 901_000)}, "ExpiredIteratorException"),
    ]:
        with pytest.raises(ApiError, match=expected):
            call(STREAMS + operation, **request)
    assert streams.get_records(ShardIterator=aged(iterator, 600_000))["Records"] == []


def test_old_records_and_closed_streams_are_trimmed(start_cluster):
    node = start_cluster(stream_retention_s=3).nodes[0]
    client, streams = node.client(), node.client("dynamodbstreams")
    arn = create_streamed(client, "short")
    shard = only_shard(streams, arn)["ShardId"]
    overtaken = iterator_of(streams, arn, shard, "LATEST")
    oldest = iterator_of(streams, arn, shard)
    put(client, "short", "old")
    [record], caught_up = read_on(streams, oldest)
    until(lambda: not read_stream(streams, arn), "the record to be trimmed")
    with pytest.raises(ClientError, match="TrimmedDataAccessException"):
        streams.get_records(ShardIterator=overtaken)
    with pytest.raises(ClientError, match="TrimmedDataAccessException"):
        iterator_of(streams, arn, shard, "AT_SEQUENCE_NUMBER", record["dynamodb"]["SequenceNumber"])
    put(client, "short", "new")
    for iterator in oldest, caught_up:
        assert keys_of(read_on(streams, iterator)[0]) == ["new"]

    switch(client, "short", None)
    until(lambda: not streams.list_streams()["Streams"], "the stream to go")
    with pytest.raises(ClientError, match="ResourceNotFoundException"):
        streams.get_records(ShardIterator=oldest)


@pytest.mark.parametrize("flags", [[], ["--oldest"]], ids=["now", "oldest"])
def test_tail_follows_splits_until_the_stream_ends(cluster, client, streams, table, flags):
    arn = create_streamed(client, table)
    put(client, table, "first")
    split_all(cluster, table)
    put(client, table, "second")
    lines = []
    command = [PROGRAMS / "stator", "tail", table, "--endpoint", cluster.nodes[2].endpoint, *flags]
    with subprocess.Popen(command, env=os.environ | cluster.environment(), text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tail:
        try:
            reader = threading.Thread(target=lambda: lines.extend(tail.stdout))
            reader.start()
            assert arn in tail.stderr.readline()
            with Writer(cluster.nodes[0], table) as writer:
                writer.wait_for(50)
                split_all(cluster, table)
                writer.wait_for(50)
            switch(client, table, None)
            assert tail.wait(60) == 0, tail.stderr.read()
        finally:
            tail.kill()
            reader.join()
    earlier = {key: {"pk": {"S": key}} for key in ["first", "second"] if not flags}
    assert len(lines) == writer.changes + 2 - len(earlier)
    assert replay(map(json.loads, lines)) | earlier == scan(client, table)


def test_tail_needs_a_stream(cluster, make_table):
    result = cluster.stator("tail", make_table())
    assert result.returncode == 1 and "has no stream" in result.stderr
