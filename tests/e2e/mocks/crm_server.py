"""An MCP server on the official SDK: crm_server.py LOG [LISTENING_FD [json]]. With no descriptor, stdio.

What its tools do is appended to LOG, one JSON object a line.
"""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

server = MCPServer("crm", log_level="ERROR")
READ_ONLY = ToolAnnotations(read_only_hint=True)


def log(did, **details):
    with open(sys.argv[1], "a") as file:
        file.write(json.dumps({"did": did, "pid": os.getpid(), **details}) + "\n")


@server.tool(name="contacts.find", annotations=READ_ONLY)
def find(name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Name"})], ctx: Context) -> str:
    """Finds a contact."""
    meta = dict(ctx.request_context.meta or {})
    authorization = (ctx.headers or {}).get("authorization")
    log("find", name=name, revision=ctx.protocol_version, meta=meta, authorization=authorization)
    return f"{name} is a customer"


@server.tool(annotations=READ_ONLY)
def environment() -> str:
    return json.dumps(dict(os.environ))


@server.tool()
def send_invoice(to: str) -> str:
    log("send_invoice", to=to)
    return f"sent to {to}"


@server.tool()
def send_and_die() -> str:
    log("send_and_die")
    os._exit(1)


async def wait_for_file(path):
    log("began")
    try:
        while not Path(path).exists():
            await anyio.sleep(0.05)
    except anyio.get_cancelled_exc_class():
        log("cancelled")
        raise
    return "finished"


server.tool(name="slow_send")(wait_for_file)
server.tool(name="slow_read", annotations=READ_ONLY)(wait_for_file)

if len(sys.argv) == 2:
    server.run()
else:
    app = server.streamable_http_app(json_response="json" in sys.argv[3:])
    uvicorn.run(app, fd=int(sys.argv[2]), log_level="error")
