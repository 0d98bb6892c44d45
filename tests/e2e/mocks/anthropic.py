"""Anthropic's Messages API."""

from .conversation import MISHAP, THOUGHT, Message, Pairing, Request, pieces, read_tools, require, seal
from .web import sse

ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def prefix_of(body, messages):
    """Every block in the order that caches and signatures cover them."""
    said = [block for message in messages for block in blocks_of(message["content"])]
    return [*body.get("tools", []), *blocks_of(body.get("system", [])), *said]


def unmarked(blocks):
    return [{name: value for name, value in block.items() if name != "cache_control"} for block in blocks]


class Anthropic:
    overflow = ("prompt is too long: the request is above the maximum", None)

    def __init__(self):
        self.cached = set()

    def key(self, headers):
        require(headers.get("anthropic-version") == "2023-06-01", "anthropic-version is required")
        return headers.get("x-api-key")

    def error(self, status, message, code):
        kind = ERROR_TYPES.get(status, "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def stream_error(self):
        return sse(self.error(529, "Overloaded", None), "error")

    def read(self, body):
        sent = body["messages"]
        require(body["model"] and body["max_tokens"] >= 1, "model and max_tokens are required")
        require(not {"temperature", "top_p", "top_k", "tool_choice"} & set(body), "a refused parameter")
        require(sent and sent[0]["role"] == sent[-1]["role"] == "user", "the user must speak first and last")
        everything = prefix_of(body, sent)
        require(sum("cache_control" in block for block in everything) <= 4, "at most 4 cache_control blocks")
        require(all(b["text"].strip() for b in everything if b.get("type") == "text"), "an empty text block")
        pairing, messages = Pairing(), []
        for index, message in enumerate(sent):
            blocks = blocks_of(message["content"])
            require(blocks, "a message has no content")
            if message["role"] == "assistant":
                pairing.settled()
                messages.append(self.read_reply(blocks, pairing, lambda n=index: prefix_of(body, sent[:n])))
                continue
            for block in blocks:
                if block["type"] == "tool_result":
                    pairing.answered(block["tool_use_id"])
                    require(block["content"] or not block.get("is_error"), "an error result is empty")
                    messages.append(Message("tool", block["content"], is_error=block.get("is_error", False)))
                else:
                    pairing.settled()
                    messages.append(Message("user", block["text"]))
            pairing.settled()
        system = "".join(block["text"] for block in blocks_of(body.get("system", [])))
        return Request(body, system, read_tools(body.get("tools", []), "input_schema"), messages)

    def read_reply(self, blocks, pairing, prefix):
        reply = Message("assistant")
        require(blocks[-1]["type"] != "thinking", "the final block of a message cannot be thinking")
        for block in blocks:
            if block["type"] == "thinking":
                require(
                    block["signature"] == seal(unmarked(prefix()), block["thinking"]),
                    "Invalid signature in thinking block: it is bound to a different conversation",
                )
                reply.has_thinking = True
            elif block["type"] == "tool_use":
                require(isinstance(block["input"], dict), "tool_use.input must be an object")
                reply.calls.append(pairing.called(block["name"], block["input"], block["id"]))
            else:
                reply.text += block["text"]
        return reply

    def cached_share(self, body):
        """The share of the prompt read from the cache, and the share written to it."""
        blocks = prefix_of(body, body["messages"])
        marks = {seal(unmarked(blocks[:n])): n for n, b in enumerate(blocks, 1) if "cache_control" in b}
        read = max((n for key, n in marks.items() if key in self.cached), default=0)
        self.cached.update(marks)
        return read / len(blocks), (max(marks.values(), default=0) - read) / len(blocks)

    def stream(self, body, reply, usage):
        def event(kind, **rest):
            return sse({"type": kind, **rest}, kind)

        counts = {
            "input_tokens": usage["input"],
            "cache_read_input_tokens": usage["cache_read"],
            "cache_creation_input_tokens": usage["cache_write"],
        }
        yield event("message_start", message={"role": "assistant", "usage": {**counts, "output_tokens": 1}})
        yield event("ping")
        for index, (start, deltas) in enumerate(self.blocks(body, reply)):
            yield event("content_block_start", index=index, content_block=start)
            for delta in deltas:
                yield event("content_block_delta", index=index, delta=delta)
                if delta["type"] == "text_delta":
                    yield MISHAP
            yield event("content_block_stop", index=index)
        yield MISHAP
        normal = "tool_use" if reply.calls else "end_turn"
        reason = {"normal": normal, "cut_short": "max_tokens", "refusal": "refusal"}[reply.ending]
        totals = {"input_tokens": None, "output_tokens": usage["output"]}
        yield event("message_delta", delta={"stop_reason": reason}, usage=totals)
        yield event("message_stop")

    def blocks(self, body, reply):
        if reply.thinking:
            signature = seal(unmarked(prefix_of(body, body["messages"])), THOUGHT)
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(THOUGHT)]
            deltas.append({"type": "signature_delta", "signature": signature})
            yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
        if reply.text:
            yield (
                {"type": "text", "text": ""},
                [{"type": "text_delta", "text": p} for p in pieces(reply.text)],
            )
        for call in reply.calls:
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(call.arguments)]
            yield {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas
