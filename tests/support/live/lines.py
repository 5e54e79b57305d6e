"""Talking to an agent in lines of JSON."""

import json
import subprocess
from itertools import count


class Conversation:
    def __init__(self, words, job, variables):
        self._process = subprocess.Popen(
            words,
            cwd=job["project"],
            env=job["environment"] | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._ids = count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def send(self, message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def receive(self):
        if not (line := self._process.stdout.readline()):
            raise EOFError("The agent ended.")
        return json.loads(line)

    def call(self, method, params, otherwise=lambda message: None):
        """The result of a JSON-RPC request. What comes before it goes to `otherwise`."""
        number = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        while "method" in (message := self.receive()) or message.get("id") != number:
            otherwise(message)
        assert "result" in message, message
        return message["result"]

    def answer(self, request, result):
        self.send({"jsonrpc": "2.0", "id": request["id"], "result": result})
