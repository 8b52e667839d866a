"""TransactWriteItems and TransactGetItems."""
import json
import random
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from harness import table_request, until

STREAMS = "DynamoDBStreams_20120810."


def key(pk):
    return {"pk": {"S": str(pk)}}


def put(table, pk, **attributes):
    return {"Put": {"TableName": table, "Item": key(pk) | attributes}}


def add(table, pk, amount, **more):
    return {"Update": {"TableName": table, "Key": key(pk), "UpdateExpression": "ADD n :n",
                       "ExpressionAttributeValues": {":n": {"N": str(amount)}}, **more}}


def check(table, pk, condition, **more):
    return {"ConditionCheck": {"TableName": table, "Key": key(pk),
                               "ConditionExpression": condition, **more}}


def read(client, *places):
    """The items at these (table, pk), with None for an absent one."""
    gets = [{"Get": {"TableName": table, "Key": key(pk)}} for table, pk in places]
    return [each.get("Item") for each in client.transact_get_items(TransactItems=gets)["Responses"]]


def amounts(client, table, count):
    return [item and int(item["n"]["N"])
            for item in read(client, *((table, pk) for pk in range(count)))]


def refusal(client, code, actions, **request):
    with pytest.raises(ClientError) as caught:
        client.transact_write_items(TransactItems=actions, **request)
    assert caught.value.response["Error"]["Code"] == code
    return caught.value.response


def codes(response):
    return [reason["Code"] for reason in response["CancellationReasons"]]


@pytest.fixture
def spread(start_cluster):
    """A cluster whose table `bank` has four partitions."""
    cluster = start_cluster(workers=2, initial_partitions=4)
    cluster.create_table("bank")
    return cluster


def test_every_kind_of_action_across_tables(cluster, client, make_table):
    first, second = make_table(), make_table()
    arn = client.describe_table(TableName=second)["Table"]["TableArn"]
    client.transact_write_items(TransactItems=[put(first, "old"), put(second, "kept")])
    answer = client.transact_write_items(ReturnConsumedCapacity="TOTAL", TransactItems=[
        put(first, "new", big={"S": "x" * 1500}), add(arn, "sum", 5),
        {"Delete": {"TableName": first, "Key": key("old")}},
        check(arn, "kept", "attribute_exists(pk)")])
    assert [(each["TableName"], each["WriteCapacityUnits"])
            for each in answer["ConsumedCapacity"]] == [(first, 6), (arn, 4)]
    assert read(cluster.nodes[1].client(), (second, "sum"), (first, "old"), (second, "kept")) == [
        key("sum") | {"n": {"N": "5"}}, None, key("kept")]
    answer = client.transact_get_items(ReturnConsumedCapacity="TOTAL", TransactItems=[
        {"Get": {"TableName": first, "Key": key("new"), "ProjectionExpression": "pk"}}])
    assert answer["Responses"] == [{"Item": key("new")}]
    assert answer["ConsumedCapacity"][0]["CapacityUnits"] == 2


@pytest.mark.parametrize("tables", [1, 2])
def test_a_cancellation_gives_every_reason_and_changes_nothing(client, make_table, tables):
    names = [make_table() for _ in range(tables)]
    first, last = names[0], names[-1]
    stored = key("text") | {"n": {"S": "not a number"}}
    for table in names:
        client.put_item(TableName=table, Item=stored)
    client.put_item(TableName=last, Item=key("there"))
    response = refusal(client, "TransactionCanceledException", [
        put(last, "a"),
        check(last, "there", "attribute_not_exists(pk)",
              ReturnValuesOnConditionCheckFailure="ALL_OLD"),
        add(first, "text", 1), put(first, "b")])
    assert codes(response) == ["None", "ConditionalCheckFailed", "ValidationError", "None"]
    assert response["Error"]["Message"].endswith(f"reasons [{', '.join(codes(response))}]")
    assert response["CancellationReasons"][1] == {
        "Code": "ConditionalCheckFailed", "Message": "The conditional request failed",
        "Item": key("there")}
    assert read(client, (last, "a"), (first, "b"), (first, "text")) == [None, None, stored]
    client.put_item(TableName=last, Item=key("a"))


def test_limits(spread):
    client = spread.nodes[0].client()
    client.transact_write_items(TransactItems=[add("bank", pk, pk) for pk in range(100)])
    large = [put("bank", pk, n={"N": "-1"}, big={"S": "x" * 400_000}) for pk in range(11)]
    for actions in [[add("bank", pk, 1) for pk in range(101)], large, 2 * [add("bank", 0, 1)]]:
        refusal(client, "ValidationException", actions)
    assert amounts(client, "bank", 100) == list(range(100))
    client.transact_write_items(TransactItems=large[:10])
    assert amounts(client, "bank", 11) == 10 * [-1] + [10]
    client.put_item(**large[10]["Put"])
    with pytest.raises(ClientError, match="cannot exceed 4MB"):
        amounts(client, "bank", 11)


@pytest.mark.parametrize("count", [1, 12])
def test_a_token_applies_once_through_any_node_and_after_a_crash(spread, count):
    actions = [add("bank", pk, 1) for pk in range(count)]
    request = {"ClientRequestToken": "once", "ReturnConsumedCapacity": "TOTAL",
               "TransactItems": actions}

    def repeat_everywhere():
        for node in spread.nodes:
            reordered = json.dumps(request, sort_keys=True, indent=1).encode()
            answer = until(lambda: node.connect().send("TransactWriteItems", reordered).result(),
                           "an answer")
            assert answer["ConsumedCapacity"][0]["ReadCapacityUnits"] == 2 * count
            for other in [[add("bank", 0, 2)], [add("bank", 99, 1)]]:
                refusal(node.client(), "IdempotentParameterMismatchException", other,
                        ClientRequestToken="once")
            assert amounts(node.client(), "bank", 100) == count * [1] + (100 - count) * [None]

    answer = spread.nodes[0].client().transact_write_items(**request)
    assert answer["ConsumedCapacity"][0]["WriteCapacityUnits"] == 2 * count
    repeat_everywhere()
    for step in ["kill", "start", "wait_until_ready"]:
        for node in spread.nodes:
            getattr(node, step)()
    repeat_everywhere()


def test_copies_of_one_request_that_race_apply_once(spread):
    clients = [node.client() for node in spread.nodes]
    actions = [add("bank", pk, 1) for pk in range(6)]

    def send(client, token):
        try:
            client.transact_write_items(TransactItems=actions, ClientRequestToken=token)
        except client.exceptions.TransactionInProgressException:
            send(client, token)

    with ThreadPoolExecutor(len(clients)) as pool:
        for _ in range(20):
            list(pool.map(send, clients, len(clients) * [str(uuid.uuid4())]))
    assert amounts(clients[0], "bank", 6) == 6 * [20]


def test_the_ledger_is_shown_only_to_operators(spread):
    client, call = spread.nodes[0].client(), spread.nodes[0].connect()
    client.transact_write_items(TransactItems=[put("bank", "a")])
    assert client.list_tables()["TableNames"] == ["bank"]
    with pytest.raises(ClientError, match="ValidationException"):
        client.describe_table(TableName="(tokens)")
    assert [each["index"] for each in spread.partitions("(tokens)")] == 4 * [None]
    assert "(tokens)" in spread.stator("status").stdout
    assert [each["state"] for each in call("Stator.Check")["partitions"]
            if each["table"] == "(tokens)"] == 4 * ["equal"]
    spread.stator("check").check_returncode()


def streamed_keys(call, arn):
    keys = []
    for shard in call(STREAMS + "DescribeStream", StreamArn=arn)["StreamDescription"]["Shards"]:
        iterator = call(STREAMS + "GetShardIterator", StreamArn=arn, ShardId=shard["ShardId"],
                        ShardIteratorType="TRIM_HORIZON")["ShardIterator"]
        records = call(STREAMS + "GetRecords", ShardIterator=iterator)["Records"]
        keys += [int(record["dynamodb"]["Keys"]["pk"]["S"]) for record in records]
    return sorted(keys)


def test_indexes_and_streams_see_only_what_committed(spread):
    client, call = spread.nodes[0].client(), spread.nodes[0].connect()
    request = table_request("watched", pk="S")
    request["AttributeDefinitions"].append({"AttributeName": "n", "AttributeType": "N"})
    arn = client.create_table(
        **request, StreamSpecification={"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"},
        GlobalSecondaryIndexes=[{"IndexName": "by-n", "Projection": {"ProjectionType": "ALL"},
                                 "KeySchema": [{"AttributeName": "n", "KeyType": "HASH"}]}],
    )["TableDescription"]["LatestStreamArn"]
    refusal(client, "TransactionCanceledException",
            [*(add("watched", pk, 1) for pk in range(20, 40)),
             check("bank", "absent", "attribute_exists(pk)")])
    [consumed] = client.transact_write_items(ReturnConsumedCapacity="INDEXES", TransactItems=[
        *(add("watched", pk, 1) for pk in range(20)),
        check("watched", 50, "attribute_not_exists(pk)")])["ConsumedCapacity"]
    assert consumed["Table"]["WriteCapacityUnits"] == 42
    assert consumed["GlobalSecondaryIndexes"]["by-n"]["WriteCapacityUnits"] == 20
    assert consumed["CapacityUnits"] == 62

    def indexed_keys():
        items = client.scan(TableName="watched", IndexName="by-n")["Items"]
        return sorted(int(item["pk"]["S"]) for item in items)

    for view in [indexed_keys, lambda: streamed_keys(call, arn)]:
        until(lambda: set(view()) >= set(range(20)), "the committed items")
        assert view() == list(range(20))


def test_concurrent_transfers_keep_their_sum(spread):
    accounts, opening = 8, 20
    auditor = spread.nodes[0].client()
    auditor.transact_write_items(TransactItems=[add("bank", pk, opening) for pk in range(accounts)])

    def transfer(client, seed):
        chance, moved = random.Random(seed), accounts * [0]
        for _ in range(60):
            (source, target), amount = chance.sample(range(accounts), 2), chance.randint(1, 15)
            debit = add("bank", source, -amount, ConditionExpression="n >= :least")
            debit["Update"]["ExpressionAttributeValues"][":least"] = {"N": str(amount)}
            try:
                client.transact_write_items(TransactItems=[debit, add("bank", target, amount)])
            except client.exceptions.TransactionCanceledException as error:
                assert codes(error.response)[0] == "ConditionalCheckFailed"
                continue
            moved[source] -= amount
            moved[target] += amount
        return moved

    clients = [node.client() for node in 2 * spread.nodes]
    with ThreadPoolExecutor(len(clients)) as pool:
        tellers = [pool.submit(transfer, client, seed) for seed, client in enumerate(clients)]
        seen = set()
        while not all(teller.done() for teller in tellers):
            balances = amounts(auditor, "bank", accounts)
            assert sum(balances) == accounts * opening and min(balances) >= 0
            seen.add(tuple(balances))
    assert len(seen) > 1
    assert amounts(auditor, "bank", accounts) == [
        opening + sum(moves) for moves in zip(*(teller.result() for teller in tellers))]
