"""Civic's MCP gateway, as its documentation and sample clients describe it."""

from .web import Answer, MockServer

TOOLS = ["calendar_list", "mail_send", "forbidden", "continue_job"]


def text_result(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


class MockCivic(MockServer):
    """A call needs `challenges` authorizations. With `structured=False` they come as a link in plain text."""

    def __init__(self, *, challenges=0, structured=True):
        self.token = "civic-token-0123456789"
        self.challenges, self.structured = challenges, structured
        self.tools = list(TOOLS)
        self.capabilities = None
        self.jobs = []  # each {"call": ..., "status": what polling answers}
        self.performed = []
        super().__init__()

    @property
    def env(self):
        return {"CIVIC_URL": f"{self.url}/hub/mcp?profile=work", "CIVIC_TOKEN": self.token}

    def authorize(self, approve=True):
        """What a person does in the browser, for the latest challenge."""
        self.jobs[-1]["status"] = 200 if approve else 422
        self.challenges -= approve

    def answer(self, received):
        if received.headers.get("authorization") != f"Bearer {self.token}":
            return Answer({"error": "invalid_token"}, 401)
        if received.path.startswith("/poll/"):
            job = int(received.path.removeprefix("/poll/"))
            return Answer({"authUrl": f"{self.url}/authorize/{job}"}, self.jobs[job]["status"])
        if received.query != {"profile": "work"}:
            return Answer("no such profile", 403)
        message = received.json()
        if "id" not in message:
            return Answer(status=202)
        return {"jsonrpc": "2.0", "id": message["id"], **self.serve(message["method"], message["params"])}

    def serve(self, method, params):
        if method == "initialize":
            self.capabilities = params["capabilities"]
            return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}}
        if method == "tools/list":
            return {
                "result": {
                    "tools": [{"name": name, "inputSchema": {"type": "object"}} for name in self.tools]
                }
            }
        if method != "tools/call":
            return {"error": {"code": -32601, "message": "Method not found"}}
        if params["name"] == "forbidden":
            return {"error": {"code": params["arguments"]["code"], "message": "Blocked by a guardrail"}}
        if params["name"] == "continue_job":
            job = self.jobs[int(params["arguments"]["jobId"])]
            if job["status"] != 200:
                return {"result": text_result("The job is not authorized", isError=True)}
            params = job["call"]
        return {"result": self.challenge(params) if self.challenges else self.perform(params)}

    def perform(self, params):
        self.performed.append((params["name"], params["arguments"]))
        return text_result(f"{params['name']} done")

    def challenge(self, params):
        job = len(self.jobs)
        self.jobs.append({"call": params, "status": 202})
        if not (self.structured and "civic:rest-auth" in self.capabilities.get("experimental", {})):
            return text_result(f"Authorization required. Open {self.url}/authorize/{job} to go on.")
        fields = {"continue_job_id": str(job), "auth_polling_endpoint": f"{self.url}/poll/{job}"}
        resources = [
            {"uri": f"civic:{name}", "text": text, "_meta": {"name": name}} for name, text in fields.items()
        ]
        return {"content": [{"type": "resource", "resource": resource} for resource in resources]}
