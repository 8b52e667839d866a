"""Secondary indexes, UpdateTable and time to live."""
import itertools
import time

import pytest
from botocore.exceptions import ClientError

from harness import table_request, until

numbers = itertools.count(1)
TYPES = {"pk": "S", "sk": "N", "tag": "S", "rank": "N", "zone": "B"}


def index(name, hashes, ranges=(), projection="ALL"):
    """`projection` is a type, or a list of attributes to include."""
    return {
        "IndexName": name,
        "KeySchema": [{"AttributeName": each, "KeyType": role}
                      for role, names in [("HASH", hashes), ("RANGE", ranges)] for each in names],
        "Projection": {"ProjectionType": projection} if isinstance(projection, str)
        else {"ProjectionType": "INCLUDE", "NonKeyAttributes": projection},
    }


def definitions(*keyed):
    names = {part["AttributeName"] for each in keyed for part in each["KeySchema"]}
    return [{"AttributeName": name, "AttributeType": TYPES[name]} for name in sorted(names)]


def encode(attributes):
    kinds = {str: "S", int: "N", bytes: "B"}
    return {name: {kinds[type(value)]: value if isinstance(value, bytes) else str(value)}
            for name, value in attributes.items()}


def decode(item):
    return {name: int(value["N"]) if "N" in value else next(iter(value.values()))
            for name, value in item.items()}


def in_key_order(items):
    return sorted(items, key=lambda item: (item["pk"], item["sk"]))


class Table:
    """A table with the key `pk` and `sk`, whose items are plain dictionaries."""

    def __init__(self, client, local=(), wide=()):
        self.client, self.name = client, f"indexed-{next(numbers)}"
        request = table_request(self.name, pk="S", sk="N")
        request["AttributeDefinitions"] = definitions(request, *local, *wide)
        for member, indexes in [("LocalSecondaryIndexes", local), ("GlobalSecondaryIndexes", wide)]:
            if indexes:
                request[member] = indexes
        client.create_table(**request)

    def __call__(self, operation, **request):
        return getattr(self.client, operation)(TableName=self.name, **request)

    def describe(self):
        return self("describe_table")["Table"]

    def put(self, item, **request):
        return self("put_item", Item=encode(item), **request)

    def batch(self, items, **request):
        answer = self.client.batch_write_item(
            RequestItems={self.name: [{"PutRequest": {"Item": encode(each)}} for each in items]},
            **request)
        assert not answer["UnprocessedItems"]
        return answer

    def fill(self, items):
        for start in range(0, len(items), 25):
            self.batch(items[start:start + 25])

    def delete(self, item, **request):
        return self("delete_item", Key=encode({"pk": item["pk"], "sk": item["sk"]}), **request)

    def read(self, operation, **request):
        pages = self.client.get_paginator(operation).paginate(TableName=self.name, **request)
        return [decode(item) for page in pages for item in page["Items"]]

    def query(self, name, condition, values, **request):
        return self.read("query", IndexName=name, KeyConditionExpression=condition,
                         ExpressionAttributeValues=encode(values), **request)

    def wait_for(self, name, items):
        """Until the index, or with no name the table, holds exactly these."""
        request = {"IndexName": name} if name else {}
        until(lambda: in_key_order(self.read("scan", **request)) == in_key_order(items),
              f"{name or self.name} to hold its {len(items)} items")

    def add_index(self, new):
        return self("update_table", AttributeDefinitions=definitions(new),
                    GlobalSecondaryIndexUpdates=[{"Create": new}])["TableDescription"]

    def wait_until_filled(self):
        until(lambda: all(each["IndexStatus"] == "ACTIVE"
                          for each in self.describe()["GlobalSecondaryIndexes"]), "the backfill")

    def set_expiry(self, enabled):
        wanted = {"Enabled": enabled, "AttributeName": "gone"}
        answer = self("update_time_to_live", TimeToLiveSpecification=wanted)
        assert answer["TimeToLiveSpecification"] == wanted


@pytest.fixture
def indexed(client):
    tables = []

    def make(**indexes):
        tables.append(Table(client, **indexes))
        return tables[-1]

    yield make
    for table in tables:
        table("delete_table")


def test_indexes_are_sparse_and_follow_their_items(indexed):
    table = indexed(local=[index("near", ["pk"], ["rank"])], wide=[index("far", ["tag"], ["rank"])])
    both = {"pk": "a", "sk": 1, "tag": "x", "rank": 5}
    ranked, tagged = {"pk": "a", "sk": 2, "rank": 3}, {"pk": "a", "sk": 3, "tag": "x"}
    table.fill([both, ranked, tagged])
    assert table.query("near", "pk = :a", {":a": "a"}, ConsistentRead=True) == [ranked, both]
    table.wait_for("far", [both])

    table.put(both := both | {"rank": -1})
    table.put(tagged := tagged | {"rank": 4})
    table.delete(ranked)
    assert table.query("near", "pk = :a", {":a": "a"}, ConsistentRead=True) == [both, tagged]
    table.wait_for("far", [both, tagged])

    table("update_item", Key=encode({"pk": "a", "sk": 1}), UpdateExpression="REMOVE #r",
          ExpressionAttributeNames={"#r": "rank"})
    table.wait_for("near", [tagged])
    table.wait_for("far", [tagged])


def test_each_projection_has_its_attributes(indexed):
    keys = {"pk": "a", "sk": 1, "tag": "x"}
    kinds = {"all": ("ALL", keys | {"one": 1, "two": 2}), "keys": ("KEYS_ONLY", keys),
             "some": (["one", "absent"], keys | {"one": 1})}
    table = indexed(
        local=[index(f"near-{name}", ["pk"], ["tag"], kind) for name, (kind, _) in kinds.items()],
        wide=[index(f"far-{name}", ["tag"], [], kind) for name, (kind, _) in kinds.items()])
    table.put(kinds["all"][1])
    for place, (name, (_, item)) in itertools.product(["near", "far"], kinds.items()):
        table.wait_for(f"{place}-{name}", [item])


def test_pages_over_equal_index_keys_lose_and_repeat_nothing(start_cluster):
    cluster = start_cluster(initial_partitions=3)
    table = Table(cluster.nodes[0].client(), local=[index("near", ["pk"], ["tag"])],
                  wide=[index("far", ["tag"], ["rank"])])
    items = [{"pk": f"p{i % 12}", "sk": i, "tag": "same" if i < 60 else f"t{i}", "rank": 1}
             for i in range(80)]
    table.fill(items)
    table.wait_for("far", items)
    for name in ["near", "far"]:
        assert in_key_order(table.read("scan", IndexName=name, Limit=7)) == in_key_order(items)
        segments = [item for segment in range(4) for item in table.read(
            "scan", IndexName=name, Limit=7, Segment=segment, TotalSegments=4)]
        assert in_key_order(segments) == in_key_order(items)
    for forward in [True, False]:
        step = 1 if forward else -1
        assert table.query("far", "tag = :t", {":t": "same"}, Limit=7,
                           ScanIndexForward=forward) == in_key_order(items[:60])[::step]
        assert table.query("near", "pk = :p AND tag = :t", {":p": "p0", ":t": "same"}, Limit=2,
                           ScanIndexForward=forward) == items[:60:12][::step]


def test_a_key_of_several_attributes_is_queried_from_the_left(indexed):
    table = indexed(wide=[index("far", ["tag", "zone"], ["rank", "pk"])])
    items = [{"pk": pk, "sk": sk, "tag": "x", "zone": zone, "rank": rank} for sk, (zone, rank, pk)
             in enumerate(itertools.product([b"\0", b"\0\0"], [9, 10], ["a", "ab", "b"]))]
    table.fill(items)
    table.wait_for("far", items)

    def query(condition, **values):
        return table.query("far", "tag = :t AND #z = :z AND " + condition,
                           {":t": "x", ":z": b"\0"} | {f":{n}": v for n, v in values.items()},
                           ExpressionAttributeNames={"#z": "zone", "#r": "rank"}, Limit=2)

    assert query("#r > :r", r=9) == items[3:6]
    assert query("#r <= :r", r=9) == items[:3]
    assert query("#r = :r AND begins_with(pk, :p)", r=10, p="a") == items[3:5]
    with pytest.raises(ClientError, match="attributes rank must have equality.*attribute pk"):
        query("#r > :r AND pk = :p", r=9, p="a")


def test_a_local_index_fetches_what_it_lacks(indexed):
    table = indexed(local=[index("near", ["pk"], ["tag"], "KEYS_ONLY")])
    keys = [{"pk": "a", "sk": -i, "tag": f"t{i}"} for i in range(3)]
    items = [key | {"odd": key["sk"] % 2, "big": "x" * 5000} for key in keys]
    table.fill(items)
    mine = ("near", "pk = :a", {":a": "a"})
    assert table.query(*mine, Select="ALL_ATTRIBUTES", Limit=2) == items
    assert table.query(*mine, ProjectionExpression="odd") == [{"odd": 0}, {"odd": 1}, {"odd": 0}]
    assert table.query("near", "pk = :a", {":a": "a", ":o": 0},
                       FilterExpression="odd = :o") == keys[::2]
    for select, fetched in [("ALL_ATTRIBUTES", 6), ("ALL_PROJECTED_ATTRIBUTES", 0)]:
        assert table("scan", IndexName="near", Select=select, ConsistentRead=True,
                     ReturnConsumedCapacity="INDEXES")["ConsumedCapacity"] == {
            "TableName": table.name, "CapacityUnits": fetched + 1,
            "Table": {"CapacityUnits": fetched},
            "LocalSecondaryIndexes": {"near": {"CapacityUnits": 1}}}


def test_an_index_is_charged_for_what_changes_in_it(indexed):
    table = indexed(local=[index("near", ["pk"], ["rank"], "KEYS_ONLY")],
                    wide=[index("far", ["tag"])])
    asked = {"ReturnConsumedCapacity": "INDEXES"}

    def units(consumed):
        shares = {"table": consumed["Table"], **consumed.get("LocalSecondaryIndexes", {}),
                  **consumed.get("GlobalSecondaryIndexes", {})}
        shares = {name: share["CapacityUnits"] for name, share in shares.items()}
        assert consumed["CapacityUnits"] == sum(shares.values())
        return shares

    item = {"pk": "a", "sk": 1}
    for change, expected in [
        ({}, {"table": 1}),
        ({"tag": "x", "rank": 1}, {"table": 1, "near": 1, "far": 1}),
        ({}, {"table": 1}),
        ({"big": "x" * 1500}, {"table": 2, "far": 2}),
        ({"tag": "y", "rank": 2}, {"table": 2, "near": 2, "far": 4}),
    ]:
        item |= change
        assert units(table.put(item, **asked)["ConsumedCapacity"]) == expected
    table.wait_for("far", [item])
    assert units(table("scan", IndexName="far", **asked)["ConsumedCapacity"]) == {
        "table": 0, "far": 0.5}
    assert units(table.delete(item, **asked)["ConsumedCapacity"]) == {
        "table": 2, "near": 1, "far": 2}
    batch = [{"pk": "b", "sk": 1, "tag": "x"}, {"pk": "b", "sk": 2, "tag": "x", "rank": 1}]
    assert units(table.batch(batch, **asked)["ConsumedCapacity"][0]) == {
        "table": 2, "near": 1, "far": 2}


def test_a_collection_with_a_local_index_is_measured_and_limited(start_cluster):
    client = start_cluster(collection_bytes=10000).nodes[0].client()
    table = Table(client, local=[index("near", ["pk"], ["rank"])])
    items = [{"pk": "a", "sk": i, "rank": i, "big": "x" * 2000} for i in range(3)]
    metrics = {pk: {"ItemCollectionKey": encode({"pk": pk}), "SizeEstimateRangeGB": [0, 1]}
               for pk in "ab"}
    asked = {"ReturnItemCollectionMetrics": "SIZE"}
    assert table.batch([*items[:2], items[0] | {"pk": "b"}], **asked)["ItemCollectionMetrics"] == {
        table.name: [metrics["a"], metrics["b"]]}
    with pytest.raises(client.exceptions.ItemCollectionSizeLimitExceededException):
        table.put(items[2])
    assert table.query("near", "pk = :a", {":a": "a"}, ConsistentRead=True) == items[:2]
    assert table.delete(items[0], **asked)["ItemCollectionMetrics"] == metrics["a"]
    table.put(items[2])


def test_an_index_is_added_to_a_table_with_items_and_dropped(cluster, indexed):
    table = indexed()
    items = [{"pk": f"p{i}", "sk": i, "tag": f"t{i % 7}"} for i in range(400)]
    misfits = [{"pk": "q", "sk": 1, "tag": 5}, {"pk": "q", "sk": 2, "tag": ""},
               {"pk": "q", "sk": 3, "tag": "x" * 3000}, {"pk": "q", "sk": 4}]
    table.fill(items + misfits)
    added = table.add_index(index("far", ["tag"]))["GlobalSecondaryIndexes"][0]
    assert (added["IndexStatus"], added["Backfilling"]) == ("CREATING", True)
    table.delete(items.pop())
    table.put(items[0] | {"tag": "moved"})
    items[0]["tag"] = "moved"
    table.wait_until_filled()
    for node in cluster.nodes:
        node.client().scan(TableName=table.name, IndexName="far", Limit=1)
    table.wait_for("far", items)
    until(lambda: table.describe()["GlobalSecondaryIndexes"][0]["ItemCount"] == len(items),
          "the index's items to be counted")
    with pytest.raises(ClientError, match="Type mismatch for Index Key tag"):
        table.put(misfits[0])
    table.delete(misfits[2])

    table("update_table", GlobalSecondaryIndexUpdates=[{"Delete": {"IndexName": "far"}}])
    described = table.describe()
    assert "GlobalSecondaryIndexes" not in described
    assert described["AttributeDefinitions"] == definitions(described)
    with pytest.raises(ClientError, match="does not have the specified index: far"):
        table("scan", IndexName="far")
    table.put(misfits[0])
    until(lambda: len(cluster.partitions(table.name)) == 1, "the index's partitions to go")

    table.add_index(index("far", ["rank"]))
    table.wait_until_filled()
    assert table.read("scan", IndexName="far") == []


def test_items_expire_unless_they_are_refreshed(indexed):
    table, now = indexed(wide=[index("far", ["tag"])]), int(time.time())

    def item(name, gone):
        return {"pk": name, "sk": 0, "tag": "x", "gone": gone}

    def status():
        return table("describe_time_to_live")["TimeToLiveDescription"]

    kept = [item("later", now + 3600), item("text", str(now - 60)), item("ancient", 1000),
            item("milliseconds", now * 1000), {"pk": "plain", "sk": 0, "tag": "x"}]
    table.fill(kept + [item(f"old{i}", now - 60 - i) for i in range(60)])
    assert status() == {"TimeToLiveStatus": "DISABLED"}
    table.set_expiry(True)
    assert status() == {"TimeToLiveStatus": "ENABLED", "AttributeName": "gone"}
    table.wait_for(None, kept)

    # The witness falls due after the refreshed item would have.
    soon = int(time.time()) + 1
    table.put(item("refreshed", soon))
    table.put(item("refreshed", soon + 3600))
    table.put(item("witness", soon + 1))
    kept.append(item("refreshed", soon + 3600))
    table.wait_for(None, kept)
    table.wait_for("far", kept)

    table.set_expiry(False)
    assert status() == {"TimeToLiveStatus": "DISABLED"}
    table.put(item("overdue", now - 60))
    table.set_expiry(True)
    table.wait_for(None, kept)
