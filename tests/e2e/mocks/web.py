"""The small HTTP server under every mock."""

import contextlib
import json
import socket
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Received:
    method: str
    path: str
    query: dict
    headers: dict  # names in lower case
    body: bytes

    def json(self):
        return json.loads(self.body.decode())


@dataclass
class Answer:
    """`body` is bytes, text, a JSON value, or an iterator of text that is sent piece by piece."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class HangUp(Exception):
    """Closes the connection at once, wherever the answer has got to."""


def event_stream(pieces, headers=None):
    return Answer(iter(pieces), headers={"Content-Type": "text/event-stream", **(headers or {})})


def sse(data, event=None):
    return (f"event: {event}\n" if event else "") + f"data: {json.dumps(data)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.mock.connections.add(self.connection)
        with contextlib.suppress(HangUp, ConnectionError):
            super().handle()
        self.server.mock.connections.discard(self.connection)

    def serve(self):
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        received = Received(self.command, url.path, dict(parse_qsl(url.query)), headers, body)
        self.server.mock.received.append(received)
        answer = self.server.mock.answer(received)
        self.write(answer if isinstance(answer, Answer) else Answer(answer))

    do_GET = do_POST = do_DELETE = serve

    def write(self, answer):
        body, headers = answer.body, answer.headers
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        if isinstance(body, str):
            body = body.encode()
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Transfer-Encoding": "chunked"}
        self.send_response(answer.status)
        for name, value in {**headers, **framing}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body) if whole else self.write_chunks(body)

    def write_chunks(self, pieces: Iterable[str]):
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece.encode()), piece.encode()))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class MockServer:
    """Serves from construction until `close`, or the end of a `with`. Give it `answer`, or override that."""

    def __init__(self, answer=None):
        if answer:
            self.answer = answer
        self.received = []
        self.connections = set()
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, received):
        return Answer("ok")

    def stall(self):
        """Says nothing more for as long as the mock lives."""
        self.closing.wait()
        raise HangUp

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
