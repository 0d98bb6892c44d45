"""A model provider that speaks all four dialects, and refuses what the real ones document that they refuse.

    with MockModel([call("read_file", path="a.py"), Failure(429), Reply("Done.")]) as model:
        config = model.toml("main", kind="anthropic")
        ...
        assert "a.py" in model.requests[-1].results[0].text

The script is a list, used up in order, or a function from a `Request` to the next step. A step is a `Reply`,
a `Failure` or plain text. Leaving the `with` fails the test if any request broke a rule.
"""

import itertools
import json
import threading
import traceback
from dataclasses import replace

from .anthropic import Anthropic
from .conversation import MISHAP, Call, Failure, Reply, Request, Violation, call
from .openai import Chat, Gemini, Responses
from .web import Answer, HangUp, MockServer, event_stream

__all__ = ["KINDS", "Call", "Failure", "MockModel", "Reply", "Request", "call"]

KINDS = ["anthropic", "openai", "openai_compat", "gemini"]


class MockModel(MockServer):
    def __init__(self, script=(), *, api_key=None, context_bytes=None):
        """With `api_key`, any other key is a 401. A request above `context_bytes` overflows."""
        self.script = script if callable(script) else self._in_order(list(script))
        self.api_key = api_key
        self.context_bytes = context_bytes
        self.requests = []  # those that reached the script
        self.overflows = 0
        self.violations = []
        self._lock = threading.Lock()
        self._call_numbers = itertools.count(1)
        self._dialects = {
            "/v1/messages": Anthropic(),
            "/v1/responses": Responses(),
            "/v1/chat/completions": Chat(),
            "/v1beta/openai/chat/completions": Gemini(),
        }
        super().__init__()

    def base_url(self, kind):
        return self.url + {"anthropic": "", "gemini": "/v1beta/openai"}.get(kind, "/v1")

    def toml(self, name="main", kind="anthropic", model="mock", extra=""):
        """A `[providers.NAME]` table; `extra` is more lines for it."""
        url = self.base_url(kind)
        return f'[providers.{name}]\nkind = "{kind}"\nbase_url = "{url}"\nmodel = "{model}"\n{extra}\n'

    def __exit__(self, *error):
        self.close()
        assert not self.violations, self.violations

    @staticmethod
    def _in_order(steps):
        return lambda _: steps.pop(0) if steps else Failure(400, "the mock's script has run out")

    def answer(self, received):
        dialect = self._dialects.get(received.path)
        if not dialect:
            return Answer({"error": {"message": f"nothing is served at {received.path}"}}, 404)
        try:
            step = self._next_step(dialect, received)
        except Exception as error:
            self.violations.append(str(error) if isinstance(error, Violation) else traceback.format_exc())
            step = Failure(400, str(error))
        if isinstance(step, Failure):
            return Answer(dialect.error(step.status, step.message, step.code), step.status, step.headers)
        self.closing.wait(step.delay)
        return event_stream(self._stream(dialect, received, step))

    def _next_step(self, dialect, received):
        key = dialect.key(received.headers)
        if self.api_key and key != self.api_key:
            return Failure(401, f"Incorrect API key provided: {key}")
        request = dialect.read(received.json())
        json.dumps(request.body, ensure_ascii=False).encode()  # raises on a lone surrogate
        with self._lock:
            if self.context_bytes and len(received.body) > self.context_bytes:
                self.overflows += 1
                return Failure(400, *dialect.overflow)
            self.requests.append(request)
        step = self.script(request)
        return Reply(step) if isinstance(step, str) else step

    def _stream(self, dialect, received, reply):
        body = received.json()
        reply = replace(reply, calls=[self._spelt_out(each) for each in reply.calls])
        prompt = len(received.body) // 4
        read, written = (int(prompt * share) for share in dialect.cached_share(body))
        output = len(reply.text + "".join(each.arguments for each in reply.calls)) // 4 + 1
        usage = {
            "input": prompt - read - written,
            "cache_read": read,
            "cache_write": written,
            "output": output,
        }
        if reply.usage is not None:
            usage = dict.fromkeys(usage, 0) | reply.usage
        for piece in dialect.stream(body, reply, usage):
            if piece is not MISHAP:
                yield piece
            elif reply.mishap == "stall":
                self.stall()
            elif reply.mishap == "hang_up":
                raise HangUp
            elif reply.mishap == "error":
                yield dialect.stream_error()
                return

    def _spelt_out(self, given):
        arguments = given.arguments if isinstance(given.arguments, str) else json.dumps(given.arguments)
        return Call(
            given.name, arguments, f"call_{next(self._call_numbers)}" if given.id is None else given.id
        )
