"""Triggers, against a web server of the test's own."""
import http.server
import json
import re
import socket
import threading

import pytest

from harness import ApiError, until
from streams import Writer, create_streamed, read_stream, replay, scan, split_all


class Target(http.server.ThreadingHTTPServer):
    """Keeps each batch. `script` has a function for each of the next, which gives its answer."""

    def __init__(self, port=0, protocol="HTTP/1.1", tls=None):
        handler = type("Speaker", (Handler,), {"protocol_version": protocol})
        super().__init__(("127.0.0.1", port), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}/invocations?name=a%20b"
        self.batches, self.heads, self.sizes, self.script = [], [], [], []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Nodes hang up when they time out or are killed."""

    def keys(self):
        return ["".join(record["dynamodb"]["Keys"]["pk"]["S"] for record in batch)
                for batch in self.batches]

    def records(self):
        """Without repeats, in the order of their first arrival."""
        firsts = {record["eventID"]: record for batch in self.batches for record in batch}
        return list(firsts.values())


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        size = int(self.headers["Content-Length"])
        batch = json.loads(self.rfile.read(size))["Records"]
        answer = self.server.script.pop(0) if self.server.script else lambda _: (200, {}, None)
        self.server.heads.append((self.path, self.headers))
        self.server.sizes.append(size)
        self.server.batches.append(batch)
        status, headers, body = answer(batch)
        text = json.dumps(body).encode()
        if self.protocol_version == "HTTP/1.1":
            headers = headers | {"Content-Length": len(text)}
        self.wfile.write(f"{self.protocol_version} {status} \r\n".encode() + b"".join(
            f"{name}: {value}\r\n".encode() for name, value in headers.items()) + b"\r\n" + text)

    def log_message(self, *_):
        pass


@pytest.fixture
def target():
    with Target() as server:
        yield server


@pytest.fixture
def dead():
    """A port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.fixture
def table(client, request):
    name = re.sub(r"\W", "-", request.node.name)
    create_streamed(client, name)
    yield name
    client.delete_table(TableName=name)


def add(cluster, table, url, *flags):
    result = cluster.stator("trigger", "add", table, "hook", url, *flags)
    assert result.returncode == 0, result.stderr


def state(cluster, table):
    [trigger] = json.loads(cluster.stator("trigger", "list", table, "--json").stdout)["triggers"]
    return trigger


def put_each(client, table, keys, **attributes):
    for key in keys:
        client.put_item(TableName=table, Item={"pk": {"S": key}, **attributes})


def hold_first_batch(client, table, target):
    """Has the target sit on a batch of the key `-` until the event that this returns is set."""
    release = threading.Event()
    target.script.insert(0, lambda _: (release.wait(60), (200, {}, None))[1])
    put_each(client, table, "-")
    until(lambda: target.batches, "the first batch")
    return release


def failing(*places):
    return lambda batch: (200, {}, {"batchItemFailures": [
        {"itemIdentifier": batch[place]["dynamodb"]["SequenceNumber"]} for place in places]})


@pytest.mark.parametrize("protocol", ["HTTP/1.1", "HTTP/1.0"])
def test_later_records_come_in_lambdas_format_until_removal(cluster, client, table, protocol):
    with Target(protocol=protocol) as target:
        put_each(client, table, "a")
        add(cluster, table, target.url)
        put_each(client, table, "b")
        until(lambda: target.batches and state(cluster, table)["lag_ms"] == 0, "the delivery")
        assert state(cluster, table) == {
            "table": table, "name": "hook",
            "url": target.url.replace("invocations?name=a%20b", "..."),
            "batch_size": 100, "timeout_s": 60, "lag_ms": 0, "error": None, "gap_ms": None}
        assert not any(part in json.dumps(cluster.status()) for part in ("invocations", "name=a"))
        arn = client.describe_table(TableName=table)["Table"]["LatestStreamArn"]
        expected = read_stream(cluster.nodes[0].client("dynamodbstreams"), arn)[1]
        change = expected["dynamodb"]
        change["ApproximateCreationDateTime"] = change["ApproximateCreationDateTime"].timestamp()
        assert target.batches == [[expected | {"eventSourceARN": arn}]]
        [(path, headers)] = target.heads
        assert path == "/invocations?name=a%20b" and "Authorization" not in headers

        assert cluster.stator("trigger", "remove", table, "hook").returncode == 0
        put_each(client, table, "d")
        add(cluster, table, target.url)
        put_each(client, table, "e")
        until(lambda: "e" in target.keys(), "the new trigger's delivery")
        assert target.keys() == ["b", "e"]


def test_a_failed_batch_is_sent_again_from_its_first_failure(cluster, client, table, target):
    add(cluster, table, target.url, "--batch-size", 4)
    target.script = [lambda _: (500, {}, None),
                     lambda _: (200, {"X-Amz-Function-Error": "Unhandled"}, None),
                     failing(3, 1),
                     lambda _: (200, {}, {"errorType": "KeyError", "errorMessage": "no"}),
                     lambda _: (200, {}, {"batchItemFailures": [{"itemIdentifier": ""}]}),
                     failing(2), failing()]
    release = hold_first_batch(client, table, target)
    put_each(client, table, "abcdefgh")
    release.set()
    until(lambda: "h" in target.keys(), "the last record")
    assert target.keys() == ["-", "abcd", "abcd", "abcd", "bcde", "bcde", "bcde", "defg", "h"]


def test_delivery_goes_on_within_one_log_entry(cluster, client, table, target):
    add(cluster, table, target.url, "--batch-size", 2)
    target.script = [failing(), failing(-1)]
    for turn in range(2):  # the writes of a batch mostly share an entry
        client.batch_write_item(RequestItems={table: [
            {"PutRequest": {"Item": {"pk": {"S": str(key)}, "v": {"N": str(turn)}}}}
            for key in range(25)]})
    until(lambda: len(target.records()) == 50, "all records")
    assert replay(target.records()) == scan(client, table)
    assert sum(map(len, target.batches)) == 51 and max(map(len, target.batches)) == 2


def test_a_batch_is_at_most_six_megabytes(cluster, client, table, target):
    add(cluster, table, target.url)
    release = hold_first_batch(client, table, target)
    put_each(client, table, "abcd", v={"S": "\x01" * 350_000})  # six bytes each in JSON
    release.set()
    until(lambda: len(target.records()) == 5, "all records")
    assert target.keys() == ["-", "ab", "cd"] and max(target.sizes) <= 6_000_000


def test_a_silent_target_times_out(cluster, client, table, target):
    add(cluster, table, target.url, "--timeout", 1)
    release = hold_first_batch(client, table, target)
    until(lambda: target.keys() == ["-", "-"], "the second attempt")
    release.set()


def test_a_dead_target_holds_up_no_write_and_gets_all_when_it_is_back(cluster, client, table, dead):
    port = dead.getsockname()[1]
    add(cluster, table, f"http://127.0.0.1:{port}")
    with Writer(cluster.nodes[0], table) as writer:
        writer.wait_for(100)
        split_all(cluster, table)
        writer.wait_for(100)
    until(lambda: "connection refused" in (state(cluster, table)["error"] or ""), "the error")
    assert state(cluster, table)["lag_ms"] > 0
    for command in ["status"], ["trigger", "list"]:
        assert re.search(f"{table} +hook .* never +no answer", cluster.stator(*command).stdout)
    dead.close()
    with Target(port) as target:
        until(lambda: len(target.records()) == writer.changes, "all records")
        assert replay(target.records()) == scan(client, table)
        until(lambda: state(cluster, table)["error"] is None, "the error to go")


def test_nothing_is_lost_or_reordered_by_splits_and_a_leaders_death(start_cluster, target):
    cluster = start_cluster()
    create_streamed(cluster.nodes[0].client(), "orders")
    add(cluster, "orders", target.url, "--batch-size", 5)
    leader = cluster.leader("orders")
    survivor = next(node for node in cluster.nodes if node is not leader)
    with Writer(survivor, "orders") as writer:
        writer.wait_for(200)
        split_all(cluster, "orders")
        writer.wait_for(200)
        leader.kill()
        writer.wait_for(200)
    until(lambda: len(target.records()) == writer.changes, "all records")
    assert replay(target.records()) == scan(survivor.client(), "orders")


def test_records_that_are_trimmed_undelivered_leave_a_lasting_note(start_cluster, target, dead):
    cluster = start_cluster(stream_retention_s=3)
    client, port = cluster.nodes[0].client(), dead.getsockname()[1]
    for table, url in ("losing", f"http://127.0.0.1:{port}"), ("keeping", target.url):
        arn = create_streamed(client, table)
        add(cluster, table, url)
        put_each(client, table, "a")
    until(lambda: not read_stream(cluster.nodes[0].client("dynamodbstreams"), arn), "trimming")
    gap_ms = until(lambda: state(cluster, "losing")["gap_ms"], "the note")
    assert state(cluster, "keeping")["gap_ms"] is None
    dead.close()
    with Target(port) as revived:
        cluster.leader("losing").restart()
        put_each(client, "losing", "b")
        assert until(revived.keys, "a delivery")[0] == "b"
    assert until(lambda: state(cluster, "losing")["gap_ms"], "the note") >= gap_ms
    assert re.search(r"losing +hook .* \d{4}-\d\d-\d\dT", cluster.stator("status").stdout)


def test_bad_triggers_are_refused(cluster, call, table, make_table, target):
    good = {"Table": table, "Name": "hook", "Url": target.url}
    for number in range(8):
        call("Stator.AddTrigger", **good | {"Name": f"hook-{number}"})
    for change, expected in [
        ({}, "LimitExceeded.*at most 8"),
        ({"Name": "hook-0"}, "ResourceInUse"),
        ({"Name": "a b"}, "Validation"),
        ({"Table": "absent"}, "there is no table absent"),
        ({"Table": make_table()}, "has no stream"),
        ({"Url": target.url.replace("http", "ftp")}, "must begin with http:// or https://"),
        ({"Url": target.url + " HTTP/1.1\r\nX: y"}, "percent-encoded"),
        ({"BatchSize": 10001}, "Validation"),
        ({"TimeoutSeconds": 0}, "Validation"),
    ]:
        with pytest.raises(ApiError, match=expected):
            call("Stator.AddTrigger", **good | change)
    for words, expected in [(["remove", table, "hook"], "has no trigger hook"),
                            (["add", table, "hook"], "add takes TABLE NAME URL"),
                            (["list", "absent"], "there is no table absent"),
                            (["fire"], "must be add, list or remove"), ([], "ACTION is missing")]:
        result = cluster.stator("trigger", *words)
        assert result.returncode != 0 and expected in result.stderr
    assert len(call("Stator.ListTriggers", Table=table)["triggers"]) == 8
