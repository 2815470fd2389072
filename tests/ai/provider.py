"""A scripted, OpenAI-compatible server on a loopback address, with the routes of `Mock` too.

A script is a list of turns, kept under a model's name. A turn is text, a list of
(tool, arguments) calls, an error's status, or a function from the request's body to one of these.
Which turn is due is read from the request, so one script serves any number of items. The last
turn repeats for ever.
"""

import json
from collections import deque

from tests.http.mock import Mock, as_json


class Provider(Mock):
    def __init__(self, port=0):
        super().__init__(port=port)
        self.base_url = f"{self.url}/v1"
        self.scripts = {}
        # Raw (status, headers, body) answers, which go out before any turn.
        self.faults = deque()
        self.routes["v1"] = self._answer

    @property
    def asked(self):
        """The body of each request to a model."""
        return [json.loads(seen.body) for seen in self.seen if seen.target.startswith("/v1/")]

    @property
    def fetched(self):
        """The other requests."""
        return [seen for seen in self.seen if not seen.target.startswith("/v1/")]

    def fail(self, status, message="It went wrong", code=None, headers=None):
        _, own, body = as_json({"error": {"message": message, "code": code}})
        self.faults.append((status, [*own, *(headers or {"retry-after-ms": "1"}).items()], body))

    def _answer(self, seen):
        if self.faults:
            return self.faults.popleft()
        body = json.loads(seen.body)
        script, answered = self.scripts[body["model"]], _results_by_call(body)
        number = 1 + max((int(call.split("_")[1]) for call in answered), default=-1)
        turn = script[min(number, len(script) - 1)]
        turn = turn(body) if callable(turn) else turn
        if isinstance(turn, int):
            return as_json({"error": {"message": "It went wrong"}}, turn)
        text, calls = (turn, []) if isinstance(turn, str) else (None, turn)
        calls = [
            (f"call_{number}_{n}", name, given if isinstance(given, str) else json.dumps(given))
            for n, (name, given) in enumerate(calls)
        ]
        if body.get("stream"):
            return _streamed(_completion(text, calls))
        write = _response if seen.target.endswith("/responses") else _completion
        return as_json({"id": "1", "model": body["model"], **write(text, calls)})


def results(body):
    """A turn that answers with what the tools gave, as a JSON list of texts."""
    return json.dumps(list(_results_by_call(body).values()))


def transcript(body):
    """A turn that answers with what has been said, as a JSON list of `role: text`."""
    return json.dumps([f"{m['role']}: {m['content']}" for m in _messages(body) if m.get("content")])


def _messages(body):
    return body.get("messages") or body["input"]


def _results_by_call(body):
    found = {}
    for message in _messages(body):
        if message.get("role") == "user":
            found = {}
        elif message.get("role") == "tool":
            found[message["tool_call_id"]] = message["content"]
        elif message.get("type") == "function_call_output":
            found[message["call_id"]] = message["output"]
    return found


def _completion(text, calls):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    return {"object": "chat.completion", "choices": [choice], "usage": usage}


def _streamed(completion):
    """As a single chunk. Only n8n asks for this, in the first version of its agent."""
    (choice,) = completion["choices"]
    choice["delta"] = choice.pop("message")
    for index, call in enumerate(choice["delta"].get("tool_calls", ())):
        call["index"] = index
    chunk = json.dumps({**completion, "id": "1", "object": "chat.completion.chunk"})
    events = f"data: {chunk}\n\ndata: [DONE]\n\n"
    return 200, [("Content-Type", "text/event-stream")], events.encode()


def _response(text, calls):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [
        {"type": "function_call", "id": f"fc{id}", "call_id": id, "name": name, "arguments": given}
        for id, name, given in calls
    ] or [{"type": "message", "id": "msg", "role": "assistant", "content": content}]
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    return {"object": "response", "status": "completed", "output": output, "usage": usage}
