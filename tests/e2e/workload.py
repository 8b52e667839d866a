"""The table that tests of whole clusters use, and writers that count on it."""
import collections
import itertools
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from harness import NO_ANSWER, ApiError, Json, Node, until

TABLE = "things"


def key(name: str) -> Json:
    return {"pk": {"S": name}}


def scan(node: Node) -> Json:
    """Every item, by its key."""
    call = node.connect()
    items: Json = {}
    start: Json = {}
    while True:
        page = call("Scan", TableName=TABLE, ConsistentRead=True, **start)
        for item in page["Items"]:
            assert items.setdefault(item["pk"]["S"], item) is item, "an item came twice"
        if "LastEvaluatedKey" not in page:
            return items
        start = {"ExclusiveStartKey": page["LastEvaluatedKey"]}


class Load:
    """Writers on each node, which add 1 to items of their own and to one that they share."""

    def __init__(self, nodes: list[Node]) -> None:
        self.acknowledged: list[str] = []
        self.unknown: list[str] = []
        self.counts_seen: list[tuple[str, int]] = []
        self.through: dict[str, list[str]] = {node.name: [] for node in nodes}
        self.stopping = threading.Event()
        self.pool = ThreadPoolExecutor(2 * len(nodes))
        self.writers = [self.pool.submit(self.write, node, number)
                        for number, node in enumerate(2 * nodes)]

    def write(self, node: Node, number: int) -> None:
        call = node.connect()
        for serial in itertools.takewhile(lambda _: not self.stopping.is_set(), itertools.count()):
            name = f"{number}-{serial}" if serial % 2 else "shared"
            try:
                answer = call("UpdateItem", TableName=TABLE, Key=key(name),
                              UpdateExpression="ADD hits :one", ReturnValues="UPDATED_NEW",
                              ExpressionAttributeValues={":one": {"N": "1"}})
            except ConnectionRefusedError:
                self.stopping.wait(0.05)
            except NO_ANSWER:
                self.unknown.append(name)
            except ApiError as error:
                assert error.status in (500, 503) or error.type == "ThrottlingException"
                if error.status == 500:
                    self.unknown.append(name)
            else:
                self.acknowledged.append(name)
                self.counts_seen.append((name, int(answer["Attributes"]["hits"]["N"])))
                self.through[node.name].append(name)

    def await_writes(self, nodes: Iterable[Node]) -> None:
        goals = {node.name: len(self.through[node.name]) + 150 for node in nodes}
        until(lambda: any(writer.done() for writer in self.writers)
              or all(len(self.through[name]) >= goal for name, goal in goals.items()),
              f"writes through {list(goals)}")

    def close(self) -> None:
        self.stopping.set()
        self.pool.shutdown()
        for writer in self.writers:
            writer.result()

    def check(self, items: Json) -> None:
        least = collections.Counter(self.acknowledged)
        most = least + collections.Counter(self.unknown)
        for name in most.keys() | items.keys():
            hits = int(items[name]["hits"]["N"]) if name in items else 0
            assert hits >= least[name], f"a write to {name} was lost"
            assert hits <= most[name], f"a write to {name} was applied twice, or though refused"
        assert len(set(self.counts_seen)) == len(self.counts_seen), "two writes saw the same count"
