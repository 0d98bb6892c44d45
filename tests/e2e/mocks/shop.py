"""An MCP server over HTTP that lists whatever schemas it is given, and checks no argument."""

from .web import Answer, MockServer


class MockShop(MockServer):
    def __init__(self, **schemas):
        self.schemas = schemas
        self.calls = []
        super().__init__()

    def toml(self):
        return f'[mcp.shop]\nurl = "{self.url}/mcp"\n'

    def answer(self, received):
        if received.method != "POST":
            return Answer(status=405)
        asked = received.json()
        if "id" not in asked:
            return Answer(status=202)
        answer = {"jsonrpc": "2.0", "id": asked["id"]}
        if asked["method"] == "initialize":
            server = {"name": "shop", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}
        elif asked["method"] == "tools/list":
            result = {"tools": [{"name": name, "inputSchema": each} for name, each in self.schemas.items()]}
        elif asked["method"] == "tools/call":
            self.calls.append(asked["params"]["arguments"])
            result = {"content": [{"type": "text", "text": "done"}]}
        else:
            return answer | {"error": {"code": -32601, "message": "no such method"}}
        return answer | {"result": result}
