"""Single items: values, conditions, updates, return values and capacity."""
import json

import pytest
from botocore.exceptions import ClientError

from harness import ApiError

KEY = {"pk": {"S": "k"}}


@pytest.fixture
def table(make_table):
    return make_table()


def stored(client, table):
    return client.get_item(TableName=table, Key=KEY, ConsistentRead=True).get("Item")


def sized(size):
    """An item that DynamoDB counts as `size` bytes."""
    return KEY | {"v": {"S": "x" * (size - len("pk" "k" "v"))}}


def test_every_type_comes_back_through_every_node(cluster, client, table):
    item = KEY | {
        "text": {"S": 'a"\\\n\x00é😀'}, "empty": {"S": ""}, "bytes": {"B": bytes(range(256))},
        "number": {"N": "-1234567890123456789.0123456789012345678"},
        "yes": {"BOOL": True}, "nothing": {"NULL": True},
        "texts": {"SS": ["a", "b"]}, "numbers": {"NS": ["-1", "2.5"]}, "blobs": {"BS": [b"\0"]},
        "nested": {"L": [{"M": {"in": {"L": []}}}, {"M": {}}]},
    }
    client.put_item(TableName=table, Item=item)
    for node in cluster.nodes:
        assert stored(node.client(), table) == item


def test_a_number_key_is_one_key_however_it_is_spelt(client, make_table):
    table = make_table(pk="N")
    client.put_item(TableName=table, Item={"pk": {"N": "0150.00"}})
    assert client.get_item(TableName=table, Key={"pk": {"N": "1.5E2"}})["Item"] == {
        "pk": {"N": "150"}}


def test_a_projection_picks_nested_parts(client, table):
    rows = {"L": [{"N": "0"}, {"M": {"name": {"S": "one"}, "other": {"S": "no"}}}]}
    client.put_item(TableName=table, Item=KEY | {"lines": rows})
    assert client.get_item(TableName=table, Key=KEY, ProjectionExpression="#l[1].#n",
                           ExpressionAttributeNames={"#l": "lines", "#n": "name"})["Item"] == {
        "lines": {"L": [{"M": {"name": {"S": "one"}}}]}}
    assert client.get_item(TableName=table, Key=KEY, ProjectionExpression="absent")["Item"] == {}


@pytest.mark.parametrize("mode, expected", [
    ("NONE", None),
    ("ALL_OLD", KEY | {"n": {"N": "0.1"}, "gone": {"S": "g"}, "kept": {"S": "k"}}),
    ("UPDATED_OLD", {"n": {"N": "0.1"}, "gone": {"S": "g"}}),
    ("ALL_NEW", KEY | {"n": {"N": "0.3"}, "kept": {"S": "k"}, "fresh": {"N": "0.1"}}),
    ("UPDATED_NEW", {"n": {"N": "0.3"}, "fresh": {"N": "0.1"}}),
])
def test_an_update_returns_what_was_asked_for(client, table, mode, expected):
    client.put_item(TableName=table,
                    Item=KEY | {"n": {"N": "0.1"}, "gone": {"S": "g"}, "kept": {"S": "k"}})
    answer = client.update_item(
        TableName=table, Key=KEY, UpdateExpression="SET n = n + :d, fresh = n REMOVE gone",
        ExpressionAttributeValues={":d": {"N": "0.2"}}, ReturnValues=mode)
    assert answer.get("Attributes") == expected


def test_put_and_delete_return_the_old_item(client, table):
    assert "Attributes" not in client.put_item(TableName=table, Item=KEY, ReturnValues="ALL_OLD")
    item = sized(9)
    assert client.put_item(TableName=table, Item=item, ReturnValues="ALL_OLD")["Attributes"] == KEY
    deleted = client.delete_item(TableName=table, Key=KEY, ReturnValues="ALL_OLD")
    assert deleted["Attributes"] == item
    assert stored(client, table) is None


def test_a_failed_condition_changes_nothing_and_may_show_why(client, call, table):
    client.put_item(TableName=table, Item=sized(9))
    request = {"TableName": table, "ConditionExpression": "attribute_not_exists(pk)"}
    with pytest.raises(client.exceptions.ConditionalCheckFailedException):
        client.put_item(Item=KEY, **request)
    with pytest.raises(ApiError) as failure:
        call("DeleteItem", Key=KEY, ReturnValuesOnConditionCheckFailure="ALL_OLD", **request)
    assert failure.value.message == "The conditional request failed"
    assert failure.value.body["Item"] == stored(client, table) == sized(9)


def test_an_item_may_have_400_kb_and_no_more(client, table):
    largest = sized(400 * 1024)
    client.put_item(TableName=table, Item=largest)
    with pytest.raises(ClientError, match="Item size has exceeded the maximum allowed size"):
        client.put_item(TableName=table, Item=sized(400 * 1024 + 1))
    with pytest.raises(ClientError, match="Item size to update has exceeded"):
        client.update_item(TableName=table, Key=KEY, UpdateExpression="SET w = :w",
                           ExpressionAttributeValues={":w": {"S": ""}})
    assert stored(client, table) == largest


@pytest.mark.parametrize("size, writes, reads", [(1024, 1, 1), (1025, 2, 1), (4096, 4, 1),
                                                 (4097, 5, 2)])
def test_capacity_follows_the_size_of_the_whole_item(client, table, size, writes, reads):
    def units(operation, **request):
        answer = operation(TableName=table, ReturnConsumedCapacity="TOTAL", **request)
        return answer["ConsumedCapacity"]["CapacityUnits"]

    assert units(client.put_item, Item=sized(size)) == writes
    assert units(client.get_item, Key=KEY, ConsistentRead=True) == reads
    assert units(client.get_item, Key=KEY, ProjectionExpression="pk") == reads / 2
    assert units(client.update_item, Key=KEY, UpdateExpression="REMOVE v") == writes
    assert units(client.delete_item, Key=KEY) == 1
    assert units(client.get_item, Key=KEY) == 0.5


@pytest.mark.parametrize("value, error", [
    (b'{"S": "\xff"}', "SerializationException"),
    (b'{"S": "a"', "SerializationException"),
    (b'{"S": 5}', "SerializationException"),
    (b'{"B": "not base64!"}', "SerializationException"),
    (b'{"N": "1e99999999999999999999"}', "ValidationException"),
    (b'{"N": "%s"}' % (b"7" * 1_000_000), "ValidationException"),
    (b'{"S": "a", "N": "1"}', "ValidationException"),
    (b'{"L": [' * 10_000 + b"]}" * 10_000, "ValidationException"),
    (b"[" * 2_000_000, "SerializationException"),
], ids=lambda value: ascii(value[:24]))
def test_bad_input_is_refused_and_stores_nothing(client, call, table, value, error):
    body = b'{"TableName": "%s", "Item": {"pk": {"S": "k"}, "v": %s}}' % (table.encode(), value)
    answer = call.send("PutItem", body)
    assert answer.status == 400
    assert json.loads(answer.body)["__type"].endswith("#" + error)
    assert stored(client, table) is None
