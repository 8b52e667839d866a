"""Indexes in `stator check` and `stator status`."""
import contextlib
import http.server
import json
import re
import threading

import pytest

from harness import table_request, until
from streams import Writer


def index(name, attribute, projection, **more):
    return {"IndexName": name, "KeySchema": [{"AttributeName": attribute, "KeyType": "HASH"}],
            "Projection": {"ProjectionType": projection, **more}}


@pytest.fixture
def table(client, request):
    """Has 30 items, of which 20 are in the indexes. All rows take more than one page."""
    name = re.sub(r"\W", "-", request.node.name)
    created = table_request(name, pk="S")
    created["AttributeDefinitions"].append({"AttributeName": "v", "AttributeType": "S"})
    client.create_table(**created, GlobalSecondaryIndexes=[
        index("all", "v", "ALL"), index("some", "v", "INCLUDE", NonKeyAttributes=["n"])])
    for number in range(30):
        client.put_item(TableName=name, Item={
            "pk": {"S": f"item-{number}"}, "n": {"N": str(number)}, "pad": {"S": "x" * 60_000},
            **({"v": {"S": f"group-{number % 2}"}} if number < 20 else {})})
    yield name
    client.delete_table(TableName=name)


@contextlib.contextmanager
def doctored(node, doctor):
    """An endpoint that passes calls on to the node, and lets `doctor` change the answers."""
    class Relay(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            connection = node.connect()
            answer = connection.send(self.headers["X-Amz-Target"], body).result()
            connection.http.close()
            doctor(json.loads(body), answer)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def check(cluster, table, *flags):
    result = cluster.stator("check", "--table", table, "--json", *flags)
    return result.returncode, {each["index"]: each for each in json.loads(result.stdout)["indexes"]}


def spoil(request, answer):
    """The index `some` loses item 1, keeps an old row of item 2, and has item 25 without right."""
    if request.get("IndexName") == "some":
        rows = [row for row in answer["Items"] if row["pk"]["S"] != "item-1"]
        answer["Items"] = [row | {"n": {"N": "-2"}} if row["pk"]["S"] == "item-2" else row
                           for row in rows] + [{"pk": {"S": "item-25"}, "v": {"S": "group-0"}}]


def test_writes_in_flight_are_no_difference(cluster, table):
    assert f"The index {table}/all equals its table, in 20 rows." in until(
        lambda: (text := cluster.stator("check", "--table", table).stdout).count("20 rows") == 2
        and text, "the indexes to fill")
    with Writer(cluster.nodes[1], table) as writer:
        for _ in range(3):
            writer.wait_for(50)
            code, indexes = check(cluster, table)
            assert (code, [each["state"] for each in indexes.values()]) == (0, ["equal", "equal"])


def test_a_lasting_difference_is_found(cluster, table):
    with doctored(cluster.nodes[0], spoil) as endpoint:
        code, indexes = check(cluster, table, "--endpoint", endpoint)
        text = cluster.stator("check", "--table", table, "--endpoint", endpoint).stdout
    assert (code, indexes["all"]["state"], indexes["some"]["state"]) == (1, "equal", "differs")
    differences = indexes["some"]["differences"]
    assert sorted((each["key"]["pk"]["S"], each["row"]) for each in differences) == [
        ("item-1", "missing"), ("item-2", "missing"), ("item-2", "surplus"), ("item-25", "surplus")]
    assert 'missing {"pk":{"S":"item-1"},"v":{"S":"group-1"}}' in text


def test_an_index_that_is_behind_is_not_judged(cluster, table):
    def delay(request, answer):
        spoil(request, answer)
        for each in answer.get("indexes", []):
            each["lag_ms"] = 600_000

    with doctored(cluster.nodes[0], delay) as endpoint:
        code, indexes = check(cluster, table, "--endpoint", endpoint)
    assert (code, indexes["some"]["state"], indexes["some"]["differences"]) == (1, "incomplete", [])


def test_the_status_lists_hidden_tables_after_their_owner(cluster, client, call, table):
    client.update_time_to_live(TableName=table,
                               TimeToLiveSpecification={"Enabled": True, "AttributeName": "ends"})
    names = ["all", "some", "(ttl)"]
    assert [each["index"] for each in cluster.partitions(table)] == [None, *names]
    checked = call("Stator.Check", Table=table)["partitions"]
    assert [each["index"] for each in checked] == [None, *names]
    settled = [{"table": table, "index": name, "lag_ms": 0, "error": None, "table_backlog_bytes": 0,
                "backfill": None} for name in names]
    until(lambda: settled == [each for each in cluster.status()["indexes"]
                              if each["table"] == table], "the indexes to catch up")
    assert re.search(rf"{table}/\(ttl\) +0 ms +0 B +- +-", cluster.stator("status").stdout)


def test_a_local_index_is_compared_too(cluster, client):
    created = table_request("with-local", pk="S", sk="B")
    created["AttributeDefinitions"].append({"AttributeName": "rank", "AttributeType": "N"})
    local = index("near", "pk", "KEYS_ONLY")
    local["KeySchema"].append({"AttributeName": "rank", "KeyType": "RANGE"})
    client.create_table(**created, LocalSecondaryIndexes=[local])
    client.put_item(TableName="with-local", Item={
        "pk": {"S": "a"}, "sk": {"B": b"\0"}, "rank": {"N": "1.5"}, "other": {"NULL": True}})
    assert check(cluster, "with-local")[0] == 0

    def empty(request, answer):
        if "IndexName" in request:
            answer["Items"] = []

    with doctored(cluster.nodes[0], empty) as endpoint:
        indexes = check(cluster, "with-local", "--endpoint", endpoint)[1]
    assert [each["row"] for each in indexes["near"]["differences"]] == ["missing"]
    client.delete_table(TableName="with-local")
