"""A Chat Completions server for bench/wide.py, quick enough not to be what is measured.

Usage: wide_model.py PORT TICKS DELAY_SECONDS. It asks for TICKS memory writes in a row, and then ends.
"""

import asyncio
import contextlib
import json
import re
import sys

PIECES = 10


def reply(tick: int, ticks: int) -> bytes:
    deltas: list[object] = [{"content": "r" * (300 // PIECES)}] * PIECES
    if tick < ticks:
        arguments = json.dumps({"namespace": "notes", "key": f"note-{tick}", "value": "v" * 200})
        function = {"name": "learning_memory_write", "arguments": arguments}
        deltas.append({"tool_calls": [{"index": 0, "id": f"c{tick}", "function": function}]})
    ending: object = {"delta": {}, "finish_reason": "tool_calls" if tick < ticks else "stop"}
    usage = {"prompt_tokens": 1000 + 200 * tick, "completion_tokens": 150}
    chunks = [*({"choices": [{"delta": delta}]} for delta in deltas), {"choices": [ending], "usage": usage}]
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}\r\n\r\n"
    return (head + body).encode()


async def serve(port: int, ticks: int, delay: float) -> None:
    replies = [reply(tick, ticks) for tick in range(ticks + 1)]

    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                request = await reader.readexactly(int(length[1]))
                await asyncio.sleep(delay)
                # Earlier ticks may have been compacted away, so the newest key tells how far the run is.
                newest = re.match(rb"\d+", request.rpartition(b"note-")[2])
                writer.write(replies[int(newest[0]) + 1 if newest else 0])

    server = await asyncio.start_server(talk, "127.0.0.1", port, backlog=4096, limit=1 << 20)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
