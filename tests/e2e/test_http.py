"""HTTP and signatures on real sockets. Timeouts and overload are tested on simulated time."""
import gzip
import http.client
import json
import socket
import struct
import zlib

import pytest

from harness import PATIENCE_S, Answer, ApiError

BODY_LIMIT = 16 << 20


class Wire:
    """A bare socket, from which answers are read one by one."""

    def __init__(self, node):
        self.socket = socket.create_connection(("127.0.0.1", node.port), PATIENCE_S)
        self.input = self.socket.makefile("rb")
        self.send = self.socket.sendall

    def answer(self):
        status = int(self.input.readline().split()[1])
        headers = http.client.parse_headers(self.input)
        return Answer(status, headers, self.input.read(int(headers.get("content-length", 0))))

    def close(self):
        self.input.close()
        self.socket.close()


@pytest.fixture
def wire(cluster):
    opened = Wire(cluster.nodes[0])
    yield opened
    opened.close()


def head(headers):
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST / HTTP/1.1\r\n{lines}\r\n".encode()


def request(call, operation, body):
    return head(call.sign(operation, body) | {"Content-Length": len(body)}) + body


def put(table, key, **attributes):
    item = {name: {"S": value} for name, value in {"pk": key, **attributes}.items()}
    return json.dumps({"TableName": table, "Item": item}).encode()


def error_of(answer):
    with pytest.raises(ApiError) as raised:
        answer.result()
    return raised.value


def stored(call, table):
    return call("Scan", TableName=table, ConsistentRead=True)["Items"]


def test_every_answer_has_a_checksum_and_its_own_id(call, wire):
    wire.send(request(call, "ListTables", b"{}") + request(call, "Nonsense", b"{}") + b"junk\r\n")
    answers = [wire.answer() for _ in range(3)]
    assert [answer.status for answer in answers] == [200, 400, 400]
    assert len({answer.headers["x-amzn-requestid"] for answer in answers}) == 3
    for answer in answers:
        assert answer.headers["x-amz-crc32"] == str(zlib.crc32(answer.body))
        assert answer.headers["date"].endswith(" GMT")
    assert wire.input.read() == b""


def test_pipelined_requests_take_effect_in_order(call, wire, make_table):
    table = make_table()
    get = json.dumps({"TableName": table, "Key": {"pk": {"S": "k"}}, "ConsistentRead": True})
    wire.send(b"".join(request(call, "PutItem", put(table, "k", value=str(n)))
                       + request(call, "GetItem", get.encode()) for n in range(50)))
    for n in range(50):
        assert wire.answer().result() == {}
        assert wire.answer().result()["Item"]["value"] == {"S": str(n)}


def test_a_body_may_be_awaited_chunked_and_compressed(call, wire, make_table):
    table = make_table()
    body = gzip.compress(put(table, "k", value="v" * 300_000))
    headers = call.sign("PutItem", body, {"Content-Encoding": "gzip"})
    headers |= {"Transfer-Encoding": "chunked", "Expect": "100-continue"}
    wire.send(head({name.upper(): value for name, value in headers.items()}))
    assert wire.answer().status == 100
    for chunk in body[:1], body[1:100], body[100:], b"":
        wire.send(b"%x\r\n%s\r\n" % (len(chunk), chunk))
    assert wire.answer().result() == {}
    assert stored(call, table) == [{"pk": {"S": "k"}, "value": {"S": "v" * 300_000}}]


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_a_body_may_have_16_mib_and_no_more(call, encoding):
    def send(size):
        body = b"{}".ljust(size)
        body = gzip.compress(body) if encoding == "gzip" else body
        return call.post(call.sign("ListTables", body, {"Content-Encoding": encoding}), body)

    assert send(BODY_LIMIT).status == 200
    assert send(BODY_LIMIT + 1).status == 413
    assert send(2).status == 200


@pytest.mark.parametrize("encoding", ["gzip", "br"])
def test_a_body_is_decoded_only_once_its_signature_is_good(call, encoding):
    headers = call.sign("ListTables", b"{}", {"Content-Encoding": encoding})
    assert error_of(call.post(headers, b"{}")).type == "SerializationException"
    assert error_of(call.post(headers, b"{ }")).type == "InvalidSignatureException"


def test_an_endless_chunked_body_is_refused(wire):
    wire.send(head({"Transfer-Encoding": "chunked"}))
    for _ in range(20):
        wire.send(b"100000\r\n" + bytes(1 << 20) + b"\r\n")
    assert wire.answer().status == 413


@pytest.mark.parametrize("sent, status", [
    (b"\x16\x03\x01\x02\x00\x01", 400),
    (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400),
    (head({"Content-Length": "-1"}), 400),
    (head({"Content-Length": 2, "Transfer-Encoding": "chunked"}), 400),
    (head({"Content-Length": 1 << 60}), 413),
    (head({"Padding": "x" * 40_000}), 413),
], ids=["tls", "http2", "negative", "two-lengths", "huge", "long-header"])
def test_bad_http_is_refused(wire, sent, status):
    wire.send(sent)
    answer = wire.answer()
    assert error_of(answer).status == status
    assert answer.headers["connection"] == "close"


@pytest.mark.parametrize("value", [
    b'{"S": "cut',
    b'{"S": "\xff"}',
    b'{"N": "1e999999999999999999999"}',
    b'{"N": "' + b"9" * 1_000_000 + b'"}',
    b'{"L": [' * 200_000 + b"]}" * 200_000,
], ids=["json", "utf-8", "exponent", "digits", "nesting"])
def test_a_bad_body_changes_nothing(call, make_table, value):
    table = make_table()
    body = b'{"TableName": "%s", "Item": {"pk": {"S": "k"}, "v": %s}}' % (table.encode(), value)
    assert error_of(call.send("PutItem", body)).status == 400
    assert stored(call, table) == []


def test_clients_that_leave_or_stall_harm_nobody(cluster, call, wire, make_table):
    table = make_table()
    wire.send(request(call, "PutItem", put(table, "stalled"))[:-1])
    for n in range(100):
        leaver = Wire(cluster.nodes[n % 3])
        leaver.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", n % 2, 0))
        leaver.send(request(call, "PutItem", put(table, "left")) * 2)
        leaver.close()
    call.send("PutItem", put(table, "left")).result()
    assert stored(call, table) == [{"pk": {"S": "left"}}]


@pytest.mark.parametrize("part, error", [
    ("access_key", "UnrecognizedClientException"),
    ("secret_key", "InvalidSignatureException"),
    ("region", "InvalidSignatureException"),
    ("service", "InvalidSignatureException"),
])
def test_other_credentials_are_refused(cluster, call, make_table, part, error):
    table, stranger = make_table(), cluster.nodes[1].connect()
    setattr(stranger, part, "other")
    assert error_of(stranger.send("PutItem", put(table, "k"))).type == error
    assert error_of(stranger.send("Stator.Status", b"{}")).type == error
    assert stored(call, table) == []


def test_a_signature_covers_the_whole_request(call):
    target = "/a%20b/?z=1&a=2"
    headers = call.sign("ListTables", b"{}", {"X-Amz-Security-Token": "a   b"}, target)
    assert call.post(headers, b"{}", target).status == 200
    for changed in [
        call.post(headers, b"{ }", target),
        call.post(headers, b"{}", "/"),
        call.post(headers | {"X-Amz-Target": "Stator.Status"}, b"{}", target),
    ]:
        assert error_of(changed).type == "InvalidSignatureException"
    del headers["Authorization"]
    assert error_of(call.post(headers, b"{}")).type == "MissingAuthenticationTokenException"


def test_with_auth_off_any_credentials_or_none_will_do(start_cluster):
    call = start_cluster(auth="off").nodes[0].connect()
    call.access_key = call.secret_key = call.region = "other"
    assert call("ListTables") == {"TableNames": []}
    assert call.post({"X-Amz-Target": "DynamoDB_20120810.ListTables"}, b"{}").status == 200
