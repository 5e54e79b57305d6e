"""A scripted model on loopback. Whatever it is asked, it proposes the next call of its list."""

import json
import re
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel:
    """`events(request, call)` gives the stream that proposes a call, or with None ends the turn."""

    def __init__(self, calls, events):
        self.waiting = deque(calls)
        self.proposed = None
        self.last_request = {}
        self.asked = []
        """The ids of the calls for which the agent wanted a person's consent."""
        self.heard = set()
        """The names whose file the agent has read out, as `contents of NAME`."""
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                model.heard.update(re.findall(r"contents of (\w+)", body))
                request, call = json.loads(body), None
                # An agent also asks for titles and summaries, and offers no tool then.
                if request.get("tools") and "count" not in self.path:
                    model.last_request = request
                    call = model.proposed = model.waiting.popleft() if model.waiting else None
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                self.wfile.write("".join(map(_framed, events(request, call))).encode())

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{server.server_port}"

    def note_prompt(self):
        self.asked.append(self.proposed["id"])


def _framed(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
