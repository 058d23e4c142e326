"""A scripted stand-in for a model: it speaks Chat Completions on loopback, for the `custom` provider.

    with ModelServer() as server:
        server.script(Call("wp_query", {"limit": 5}), ["Here ", gate, "they are."])

Each argument of `script` answers one request. It is a step, a list of steps, or a function that takes the
request's JSON and returns either. A step is one of:

    "text"             streamed as one piece
    Call(...)          a tool call
    0.5                a pause, in seconds
    threading.Event()  a pause until it is set
    HANG               a pause until the client leaves
    CUT                drop the connection
    Error(429)         an HTTP error, or an error event once the stream has begun
    Tokens(10, 5)      the usage to report
    b"data: ..."       raw bytes

Once the script runs out, `server.default` answers, and Test Connection is passed.
To serve from a process of its own:

    python -m tests.support.model_server --tool wp_query --pieces 20 --pause 0.5
"""

import argparse
import itertools
import json
import threading
from collections import deque
from dataclasses import dataclass, field

from tests.support.local_http import LocalServer

MODEL = "scripted"
HANG = threading.Event()
CUT = object()


@dataclass
class Call:
    name: str
    #: A string is sent as it is, so it may be broken JSON.
    arguments: dict | str = field(default_factory=dict)
    id: str | None = None
    extra_content: dict | None = None


#: The two replies that pass Test Connection.
DOOR = Call("get_door_code", {"door": "front"})


def door_code(request):
    return f"The code is {json.loads(request['messages'][-1]['content'])['code']}."


def pass_the_test(request):
    return door_code(request) if request["messages"][-1]["role"] == "tool" else DOOR


@dataclass
class Error:
    status: int = 500
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Tokens:
    input: int = 10
    output: int = 5


class ModelServer(LocalServer):
    def __init__(self, default="OK", *, port=0):
        super().__init__(self._answer, port=port)
        self.url = f"{self.origin}/v1"
        self.model = MODEL
        self.models = [MODEL]
        self.default = default
        #: Set when a client hangs up during a pause.
        self.abandoned = threading.Event()
        self._script = deque()
        self._call_numbers = itertools.count(1)

    def script(self, *replies):
        self._script.extend(replies)

    @property
    def posts(self):
        """Each chat request so far. `received` also has those for the list of models."""
        return [each for each in self.received if each.method == "POST" and each.path != "/api/show"]

    @property
    def requests(self):
        return [request.json for request in self.posts]

    @property
    def settings(self):
        """The settings that aim the console at this server."""
        return {"provider": "custom", "base_url": self.url, "model": self.model}

    def _answer(self, exchange):
        if exchange.received.path.endswith("/models"):
            exchange.reply({"object": "list", "data": [{"id": model} for model in self.models]})
        elif exchange.received.path == "/v1/chat/completions":
            self._play(exchange, self._next_steps(exchange.received))
        else:
            exchange.reply({"error": {"message": "no such path"}}, 404)

    def _next_steps(self, received):
        try:
            reply = self._script.popleft()
        except IndexError:
            reply = self._unscripted(received.json)
        if callable(reply):
            reply = reply(received.json)
        return reply if isinstance(reply, list | tuple) else [reply]

    def _unscripted(self, request):
        is_the_test = isinstance(self.default, str) and DOOR.name in json.dumps(request.get("tools"))
        return pass_the_test if is_the_test else self.default

    def _play(self, exchange, steps):
        started, calls, tokens = False, itertools.count(), Tokens()

        def send(data):
            nonlocal started
            if not started:
                exchange.start_chunks()
                started = True
            exchange.chunk(data)

        for step in steps:
            match step:
                case str():
                    send(_delta({"content": step}))
                case bytes():
                    send(step)
                case Call():
                    send(_delta({"tool_calls": [self._wire_call(step, next(calls))]}))
                case Tokens():
                    tokens = step
                case Error() if not started:
                    return exchange.reply({"error": {"message": step.message}}, step.status, step.headers)
                case Error():
                    send(_event({"error": {"message": step.message, "code": step.status}}))
                    return exchange.cut()
                case _ if step is CUT or not self._wait(exchange, step):
                    return exchange.cut()
        usage = {"prompt_tokens": tokens.input, "completion_tokens": tokens.output}
        finish = _delta({}, "tool_calls" if next(calls) else "stop")
        send(finish + _event({"choices": [], "usage": usage}) + b"data: [DONE]\n\n")
        return exchange.chunk(b"")

    def _wire_call(self, call, index):
        arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        return {
            "index": index,
            "id": call.id or f"call_{next(self._call_numbers)}",
            "type": "function",
            "function": {"name": call.name, "arguments": arguments},
            **({"extra_content": call.extra_content} if call.extra_content else {}),
        }

    def _wait(self, exchange, pause):
        """Whether there is still someone to answer."""
        if isinstance(pause, threading.Event):
            while not pause.wait(0.02) and not exchange.client_left():
                pass
        else:
            exchange.pause(pause)
        if exchange.client_left():
            self.abandoned.set()
            return False
        return True


def tool_then_answer(call, *answer):
    """A reply for `default`: make `call`, then give `answer` once its result is in."""
    return lambda request: list(answer) if request["messages"][-1]["role"] == "tool" else call


def _event(data):
    return f"data: {json.dumps(data)}\n\n".encode()


def _delta(delta, finish_reason=None):
    return _event({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


def main():
    parser = argparse.ArgumentParser(description="Serve a scripted model, and print its base URL.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--tool", help="call this tool before each answer")
    parser.add_argument("--arguments", default="{}", help="the tool's arguments, as JSON")
    parser.add_argument("--pieces", type=int, default=5, help="pieces of text in an answer")
    parser.add_argument("--pause", type=float, default=0, help="seconds after each piece")
    options = parser.parse_args()
    answer = (["word ", options.pause] if options.pause else ["word "]) * options.pieces
    default = tool_then_answer(Call(options.tool, options.arguments), *answer) if options.tool else answer
    server = ModelServer(default, port=options.port)
    server.received = deque(maxlen=100)
    print(server.url, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
