"""What the tests of streams and of triggers share."""
import random
import threading
from typing import Any

from harness import Cluster, Json, Node, table_request, until


def create_streamed(client: Any, table: str, view: str = "NEW_AND_OLD_IMAGES") -> Any:
    """Gives the stream's ARN."""
    wanted = {"StreamEnabled": True, "StreamViewType": view}
    created = client.create_table(**table_request(table, pk="S"), StreamSpecification=wanted)
    return created["TableDescription"]["LatestStreamArn"]


def switch(client: Any, table: str, view: str | None) -> Any:
    """Switches the stream on, or with None off. Gives the ARN of the latest."""
    wanted = {"StreamEnabled": True, "StreamViewType": view} if view else {"StreamEnabled": False}
    client.update_table(TableName=table, StreamSpecification=wanted)
    return client.describe_table(TableName=table)["Table"]["LatestStreamArn"]


def split_all(cluster: Cluster, table: str) -> None:
    for partition in cluster.partitions(table):
        result = cluster.stator("split", partition["id"])
        assert result.returncode == 0, result.stderr


def describe(streams: Any, arn: str, **request: object) -> Any:
    """With the shards of all pages."""
    page = streams.describe_stream(StreamArn=arn, **request)["StreamDescription"]
    if last := page.get("LastEvaluatedShardId"):
        request["ExclusiveStartShardId"] = last
        page["Shards"] += describe(streams, arn, **request)["Shards"]
    return page


def iterator_of(streams: Any, arn: str, shard: str, start: str = "TRIM_HORIZON",
                number: str | None = None) -> Any:
    place = {"SequenceNumber": number} if number else {}
    return streams.get_shard_iterator(StreamArn=arn, ShardId=shard, ShardIteratorType=start,
                                      **place)["ShardIterator"]


def read_on(streams: Any, iterator: str | None, **request: object) -> tuple[list[Json], str | None]:
    """All records that there are now, and the iterator after them; None if the shard has ended."""
    records = []
    while iterator:
        page = streams.get_records(ShardIterator=iterator, **request)
        records += page["Records"]
        iterator = page.get("NextShardIterator")
        if not page["Records"]:
            break
    return records, iterator


def read_stream(streams: Any, arn: str) -> list[Json]:
    return [record for shard in describe(streams, arn)["Shards"]
            for record in read_on(streams, iterator_of(streams, arn, shard["ShardId"]))[0]]


def replay(records: list[Json]) -> Json:
    """The items that the records leave. Each must start from what the one before it left."""
    items: Json = {}
    for record in records:
        change = record["dynamodb"]
        key = change["Keys"]["pk"]["S"]
        assert items.pop(key, None) == change.get("OldImage"), record
        if "NewImage" in change:
            items[key] = change["NewImage"]
    return items


def scan(client: Any, table: str) -> Json:
    pages = client.get_paginator("scan").paginate(TableName=table, ConsistentRead=True)
    return {item["pk"]["S"]: item for page in pages for item in page["Items"]}


class Writer:
    """Puts and deletes a few items, from several threads, until the end of its `with` block."""

    def __init__(self, node: Node, table: str) -> None:
        self.node, self.table = node, table
        self.counts = [0] * 4
        self.failures: list[Exception] = []
        self.stopping = threading.Event()
        self.threads = [threading.Thread(target=self.write, args=[number]) for number in range(4)]

    @property
    def changes(self) -> int:
        return sum(self.counts)

    def write(self, number: int) -> None:
        call, chance = self.node.connect(), random.Random(number)
        try:
            while not self.stopping.wait(0.005):
                key = {"pk": {"S": f"key-{chance.randrange(40)}"}}
                if chance.random() < 0.2:
                    self.counts[number] += bool(
                        call("DeleteItem", TableName=self.table, Key=key, ReturnValues="ALL_OLD"))
                else:
                    call("PutItem", TableName=self.table,
                         Item=key | {"v": {"S": f"{number}-{self.counts[number]}"}})
                    self.counts[number] += 1
        except Exception as failure:
            self.failures.append(failure)

    def wait_for(self, more: int) -> None:
        goal = self.changes + more
        until(lambda: self.failures or self.changes >= goal, f"{more} more changes")

    def __enter__(self) -> "Writer":
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        for thread in self.threads:
            thread.join()
        assert not self.failures
