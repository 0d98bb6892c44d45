"""Stands before a real etcd, and refuses what etcd 3.5.28 refuses a user who is not root."""

import contextlib
import socket
import socketserver
import threading

#: Their paths in HPACK's Huffman code, as a client sends them with every call.
FOR_ROOT = {
    "/etcdserverpb.KV/Compact": bytes.fromhex("60a924882d9dcb6571af9b8b178f4d63227f"),
    "/etcdserverpb.Maintenance/Status": bytes.fromhex("60a924882d9dcb6571afa066a925a87510ac6e48d36a3f"),
}
PREFACE_BYTES = 24
DATA, HEADERS, RESET = 0, 1, 3
LAST_HEADERS, CANCELLED = 5, (8).to_bytes(4)
DENIED = b"\x88\x00\x0bgrpc-status\x017\x00\x0cgrpc-message\x11permission denied"


def frame(kind, flags, stream, payload):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream + payload


def frames(source):
    while len(head := source.read(9)) == 9:
        yield head[3], head[4], head[5:], source.read(int.from_bytes(head[:3]))


class Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(self.server.etcd) as etcd:
            etcd.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            etcd.sendall(self.rfile.read(PREFACE_BYTES))
            answers, self.sending = frames(etcd.makefile("rb")), threading.Lock()
            self.answer([next(answers)])  # its settings must come first
            threading.Thread(target=self.answer, args=[answers], daemon=True).start()
            refused = None
            for kind, flags, stream, payload in frames(self.rfile):
                if (kind, stream) != (DATA, refused):
                    etcd.sendall(frame(kind, flags, stream, payload))
                if kind == HEADERS and (
                    paths := {path for path, code in FOR_ROOT.items() if code in payload}
                ):
                    refused = stream
                    self.server.refused |= paths
                    etcd.sendall(frame(RESET, 0, stream, CANCELLED))
                    self.answer([(HEADERS, LAST_HEADERS, stream, DENIED)])

    def answer(self, answers):
        with contextlib.suppress(OSError):
            for each in answers:
                with self.sending:
                    self.request.sendall(frame(*each))


class EtcdGuard(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, etcd_url):
        super().__init__(("127.0.0.1", 0), Relay)
        self.etcd, self.refused = ("127.0.0.1", int(etcd_url.rpartition(":")[2])), set()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *raised):
        self.shutdown()
        self.server_close()
