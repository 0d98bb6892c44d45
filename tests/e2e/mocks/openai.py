"""OpenAI's Chat Completions and Responses APIs, and Gemini's version of the first."""

import itertools
import json

from .conversation import (
    MISHAP,
    THOUGHT,
    Message,
    Pairing,
    Request,
    flagged_result,
    pieces,
    read_tools,
    require,
    seal,
)
from .web import sse


class OpenAi:
    overflow = ("This model's maximum context length was exceeded.", "context_length_exceeded")

    def key(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def error(self, status, message, code):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        code = code or {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def cached_share(self, body):
        return 0, 0


class Chat(OpenAi):
    def stream_error(self):
        return sse(self.error(500, "The server had an error.", None))

    def read(self, body):
        require(body["model"] and body["messages"], "model and messages are required")
        require(body.get("tools") != [], "tools must not be empty")
        pairing, system, messages = Pairing(), "", []
        for message in body["messages"]:
            if message["role"] == "tool":
                pairing.answered(message["tool_call_id"])
                messages.append(flagged_result(message["content"]))
                continue
            pairing.settled()
            if message["role"] == "system":
                system += message["content"]
            elif message["role"] == "user":
                require(message["content"].strip(), "a message is empty")
                messages.append(Message("user", message["content"]))
            else:
                require(message["content"] or message.get("tool_calls"), "content or tool_calls is required")
                calls = [
                    pairing.called(c["function"]["name"], json.loads(c["function"]["arguments"]), c["id"])
                    for c in message.get("tool_calls", [])
                ]
                thought = self.read_thinking(message)
                messages.append(Message("assistant", message["content"] or "", calls, has_thinking=thought))
        pairing.settled()
        tools = read_tools([tool["function"] for tool in body.get("tools", [])], "parameters")
        return Request(body, system, tools, messages)

    def read_thinking(self, message):
        require(message.get("reasoning_content", THOUGHT) == THOUGHT, "the reasoning was altered")
        return "reasoning_content" in message

    def stream(self, body, reply, usage):
        def chunk(delta, reason=None):
            return sse({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

        yield ": processing\n\n"
        yield chunk({"role": "assistant", "content": None})
        for delta in self.thinking_deltas(reply):
            yield chunk(delta)
        for piece in pieces(reply.text):
            yield chunk({"content": piece})
            yield MISHAP
        yield MISHAP
        for piece in self.call_pieces(reply):
            yield chunk({"tool_calls": [piece]})
        reasons = {"cut_short": "length", "refusal": "content_filter"}
        yield chunk({}, reasons.get(reply.ending, self.call_ending if reply.calls else "stop"))
        if body.get("stream_options", {}).get("include_usage"):
            prompt = usage["input"] + usage["cache_read"] + usage["cache_write"]
            details = {"cached_tokens": usage["cache_read"], "cache_write_tokens": usage["cache_write"]}
            counts = {"prompt_tokens": prompt, "completion_tokens": usage["output"]}
            yield sse({"choices": [], "usage": {**counts, "prompt_tokens_details": details}})
        yield "data: [DONE]\n\n"

    call_ending = "tool_calls"

    def thinking_deltas(self, reply):
        return [{"reasoning_content": piece} for piece in pieces(THOUGHT) if reply.thinking]

    def call_pieces(self, reply):
        """The calls' pieces, interleaved."""
        each = [
            [
                {
                    "index": n,
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": ""},
                }
            ]
            + [{"index": n, "function": {"arguments": piece}} for piece in pieces(call.arguments)]
            for n, call in enumerate(reply.calls)
        ]
        return [piece for row in itertools.zip_longest(*each) for piece in row if piece]


class Gemini(Chat):
    overflow = ("The input token count exceeds the maximum number of tokens allowed.", None)
    call_ending = "stop"

    def error(self, status, message, code):
        return [{"error": {"code": status, "message": message}}]

    def stream_error(self):
        return sse(self.error(503, "The model is overloaded.", None)[0])

    def read_thinking(self, message):
        if "tool_calls" not in message:
            return False
        signature = (
            message["tool_calls"][0].get("extra_content", {}).get("google", {}).get("thought_signature")
        )
        require(
            signature in (seal(THOUGHT), "skip_thought_signature_validator"), "missing a thought_signature"
        )
        return signature == seal(THOUGHT)

    def thinking_deltas(self, reply):
        return []

    def call_pieces(self, reply):
        """Whole calls with no index, the first followed by its signature."""
        for call in reply.calls:
            yield {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            if call is reply.calls[0]:
                yield {"extra_content": {"google": {"thought_signature": seal(THOUGHT)}}}


class Responses(OpenAi):
    def __init__(self):
        self.numbers = itertools.count(1)

    def stream_error(self):
        return sse({"type": "error", "code": "server_error", "message": "The server had an error."}, "error")

    def read(self, body):
        items = body["input"]
        require(body["model"] and items, "model and input are required")
        require(body.get("store") is False, "this mock stores nothing")
        require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below the minimum")
        require(len(body.get("prompt_cache_key", "")) <= 64, "prompt_cache_key is too long")
        require(
            all(tool.get("strict") is False for tool in body.get("tools", [])), "the schema is not strict"
        )
        pairing, messages = Pairing(), []
        for item, following in itertools.zip_longest(items, items[1:], fillvalue={}):
            if item.get("type") == "function_call_output":
                pairing.answered(item["call_id"])
                messages.append(flagged_result(item["output"]))
            elif item.get("role") == "user":
                pairing.settled()
                messages.append(Message("user", item["content"]))
            else:
                if not messages or messages[-1].role != "assistant":
                    pairing.settled()
                    messages.append(Message("assistant"))
                self.read_output(item, following, messages[-1], pairing)
        pairing.settled()
        tools = read_tools(body.get("tools", []), "parameters")
        return Request(body, body.get("instructions", ""), tools, messages)

    def read_output(self, item, following, reply, pairing):
        if item.get("type") == "reasoning":
            require(item.get("encrypted_content") == seal(item["id"]), "the encrypted content is invalid")
            require(following.get("id"), "an item of type 'reasoning' lacks its required following item")
            reply.has_thinking = True
            return
        needs_reasoning = item.get("id", "").endswith("_reasoned")
        require(reply.has_thinking or not needs_reasoning, "an item lacks its required 'reasoning' item")
        if item.get("type") == "function_call":
            reply.calls.append(pairing.called(item["name"], json.loads(item["arguments"]), item["call_id"]))
        else:
            require("id" not in item or item.get("phase"), "a message has lost its phase")
            content = item["content"]
            reply.text += content if isinstance(content, str) else content[0]["text"]

    def stream(self, body, reply, usage):
        def event(kind, **rest):
            return sse({"type": f"response.{kind}", **rest}, f"response.{kind}")

        def new_id(prefix):
            return f"{prefix}_{next(self.numbers)}" + ("_reasoned" if reply.thinking else "")

        yield event("created", response={"error": None})
        if reply.thinking:
            item = {"type": "reasoning", "id": new_id("rs"), "summary": []}
            yield event("output_item.added", item={**item, "encrypted_content": "partial"})
            if "reasoning.encrypted_content" in body.get("include", []):
                item["encrypted_content"] = seal(item["id"])
            yield event("output_item.done", item=item)
        for piece in pieces(reply.text):
            yield event("output_text.delta", delta=piece)
            yield MISHAP
        yield MISHAP
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            item = {"type": "message", "id": new_id("msg"), "role": "assistant", "phase": "commentary"}
            yield event("output_item.done", item={**item, "content": content})
        for call in reply.calls:
            item = {"type": "function_call", "id": new_id("fc"), "call_id": call.id, "name": call.name}
            yield event("output_item.added", item={**item, "arguments": ""})
            yield event("function_call_arguments.delta", delta=call.arguments)
            yield event("output_item.done", item={**item, "arguments": call.arguments})
        counts = {
            "input_tokens": usage["input"] + usage["cache_read"] + usage["cache_write"],
            "input_tokens_details": {
                "cached_tokens": usage["cache_read"],
                "cache_write_tokens": usage["cache_write"],
            },
            "output_tokens": usage["output"],
        }
        reason = {"cut_short": "max_output_tokens", "refusal": "content_filter"}.get(reply.ending)
        response = {"usage": counts, "incomplete_details": reason and {"reason": reason}}
        yield event("incomplete" if reason else "completed", response=response)
