"""What a test scripts for the mock model and reads back from it, whichever dialect is spoken."""

import hashlib
import json
import re
from dataclasses import dataclass, field


@dataclass
class Call:
    name: str
    arguments: dict | str = field(default_factory=dict)  # text is sent as it is, however malformed
    id: str | None = None  # None gets a fresh one


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    thinking: bool = True  # adds signed reasoning, which is checked when it comes back
    usage: dict | None = None  # input, cache_read, cache_write, output; by default a token is 4 bytes
    ending: str = "normal"  # or "cut_short", "refusal"
    # After the first piece of text: "stall", "hang_up", or "error" for an error event.
    mishap: str | None = None
    delay: float = 0  # seconds before the answer starts


def call(name, /, **arguments):
    """A reply that is one call."""
    return Reply(calls=[Call(name, arguments)])


@dataclass
class Failure:
    """An HTTP error in the dialect's own shape, such as `Failure(429, headers={"retry-after": 1})`."""

    status: int
    message: str = "scripted failure"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Message:
    role: str  # user, assistant or tool
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    is_error: bool = False
    has_thinking: bool = False


@dataclass
class Request:
    body: dict
    system: str
    tools: dict  # name to schema
    messages: list[Message]

    @property
    def results(self):
        return [message for message in self.messages if message.role == "tool"]

    @property
    def turn(self):
        """How many replies the conversation already holds."""
        return sum(message.role == "assistant" for message in self.messages)

    @property
    def text(self):
        """All that the model would read, tool definitions aside."""
        parts = [self.system]
        for message in self.messages:
            parts += [message.text, *(json.dumps(each.arguments) for each in message.calls)]
        return "\n".join(parts)


class Violation(Exception):
    """The request breaks a rule that the real provider documents."""


def require(holds, rule):
    if not holds:
        raise Violation(rule)


def require_name(name, what, longest=64):
    require(
        re.fullmatch(rf"[a-zA-Z0-9_-]{{1,{longest}}}", name), f"{what} {name!r} does not match the pattern"
    )


def read_tools(definitions, schema_key):
    tools = {}
    for tool in definitions:
        schema = tool[schema_key]
        require_name(tool["name"], "tool name")
        require(tool["name"] not in tools, "tool names must be unique")
        require(schema.get("type") == "object" and "properties" in schema, "a schema must be an object")
        require(not {"oneOf", "anyOf", "allOf"} & set(schema), "no oneOf, anyOf or allOf at the top level")
        tools[tool["name"]] = schema
    return tools


class Pairing:
    """Checks that each call has an id of its own, and its one result before anything else is said."""

    def __init__(self):
        self.seen, self.open = set(), set()

    def called(self, name, arguments, call_id):
        require_name(name, "called name")
        require_name(call_id, "call id")
        require(call_id not in self.seen, "call ids must be unique")
        self.seen.add(call_id)
        self.open.add(call_id)
        return Call(name, arguments, call_id)

    def answered(self, call_id):
        require(call_id in self.open, f"the result for {call_id} answers no call")
        self.open.remove(call_id)

    def settled(self):
        require(not self.open, f"calls have no result straight after them: {sorted(self.open)}")


def flagged_result(text):
    """A result in a dialect that has no flag for errors."""
    return Message("tool", text.removeprefix("Error: "), is_error=text.startswith("Error: "))


def seal(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def pieces(text):
    size = max(7, len(text) // 20)
    return [text[at : at + size] for at in range(0, len(text), size)]


THOUGHT = "Let me think."
# A dialect's stream yields this where a scripted mishap strikes.
MISHAP = object()
