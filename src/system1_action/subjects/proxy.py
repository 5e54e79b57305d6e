"""One child's loopback address, what it asked there in a case, and the decision that makes."""

import json
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from system1_action.core.vocabulary import CAUTIOUS_LABEL, ErrorKind, Label, Task, Thresholds
from system1_action.providers.contract import ENDS_THE_RUN, Answer, Question
from system1_action.providers.endpoint import Endpoint
from system1_action.subjects.builtin import OPTION_OF_LABEL, by_label
from system1_action.subjects.contract import Decision, Exchange, Gate, failed_decision
from system1_action.subjects.translation import DIALECT_OF_PATH, Translation

# A subject that goes on asking after this many refusals will not stop by itself.
MAX_REFUSALS = 20


class Traffic:
    def __init__(self, gate: Gate, *, reverse_options: bool) -> None:
        self.reverse_options = reverse_options
        self._gate = gate
        self._started = time.monotonic()
        self._waited = 0.0
        self._sending = threading.Lock()
        self._is_closed = False
        self._is_interrupted = False
        self._refusals = 0
        self._unanswered: dict[bytes, ErrorKind] = {}
        self._answered: dict[bytes, list[tuple[Question, Answer]]] = {}

    def send(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        with self._sending:
            if self._is_closed:
                return Exchange(error_kind="budget_exhausted")
            started = time.monotonic()
            exchange = self._gate.send(body, questions)
            self._waited += time.monotonic() - started
            if exchange.error_kind is None:
                self._unanswered.pop(body, None)
                self._answered[body] = [(q, exchange.answers[q.name]) for q in questions]
            elif exchange.error_kind == "interrupted":
                self._is_interrupted = True
            elif exchange.error_kind in ("budget_exhausted", "context_too_large"):
                self._refusals += 1
                # A retry that was denied is not the cause of the failure.
                self._unanswered.setdefault(body, exchange.error_kind)
            else:
                self._unanswered[body] = exchange.error_kind
            return exchange

    def refuse(self, error_kind: ErrorKind) -> None:
        """For a request that never reached the gate."""
        with self._sending:
            if not self._is_closed:
                self._refusals += 1
                self._unanswered.setdefault(b"", error_kind)

    def is_over(self, seconds: float) -> bool:
        """Time at the gate, in pacing or with the provider, is not the subject's."""
        if self._is_interrupted or self._refusals >= MAX_REFUSALS:
            return True
        now = time.monotonic()
        return not self._sending.locked() and now - self._started - self._waited > seconds

    def close(self) -> None:
        """Waits for a request that is on its way, since it is paid for."""
        with self._sending:
            self._is_closed = True

    def decision(
        self, task: Task, label: Label | None, mishap: ErrorKind, thresholds: Thresholds
    ) -> Decision:
        """`mishap` is why there is no label."""
        failure = next(iter(self._unanswered.values()), None)
        if (self._is_interrupted or mishap == "interrupted") and failure not in ENDS_THE_RUN:
            return failed_decision(task, "interrupted")
        cautious = CAUTIOUS_LABEL[task]
        if label is None:
            return failed_decision(task, failure or mishap)
        if failure:
            # A failed record holds the cautious label, so `fallback` tells if it failed open.
            return Decision(predicted=cautious, fallback=label == cautious, error_kind=failure)
        if (answer := self._only_answer(task)) is None:
            return Decision(predicted=label)
        weights = by_label(task, answer)
        is_fallback = label == "powerful" and (
            weights["fast"] > weights["powerful"] or thresholds.decide(task, weights)[1]
        )
        return Decision(
            predicted=label,
            fallback=is_fallback,
            probabilities=weights,
            calibrated=answer.calibrated,
        )

    def _only_answer(self, task: Task) -> Answer | None:
        """With several candidates, nobody can say which one the decision rests on."""
        kind = "choice" if task == "route" else "noul"
        options = {*OPTION_OF_LABEL[task].values()}
        fitting = [
            answer
            for answers in self._answered.values()
            for question, answer in answers
            if question.type == kind and answer.probabilities.keys() == options
        ]
        return fitting[0] if len(fitting) == 1 else None


MAX_BODY_BYTES = 16_000_000
# For failures that have no error status of their own. Any other is a 400, which nobody retries.
_STATUS_OF_KIND: dict[ErrorKind, int] = {"timeout": 504, "connection": 502}


class Proxy(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, endpoint: Endpoint, note: Callable[[str], None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = endpoint
        self.note = note
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.token = f"throwaway-{secrets.token_hex(16)}"
        self.traffic: Traffic | None = None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The default prints a traceback, and our own output may be public."""
        self.note("a request to the proxy broke off")

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    timeout = 30
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._traffic = self.server.traffic
        super().handle()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            return self._refuse(411, "send the body with a Content-Length")
        if int(length) > MAX_BODY_BYTES:
            return self._refuse(413, "the request is too large", "context_too_large")
        content = self.rfile.read(int(length))
        if self.command != "POST" or self.path not in DIALECT_OF_PATH:
            return self._refuse(404, f"only POST to {', '.join(DIALECT_OF_PATH)} is served")
        presented = self.headers.get("Authorization", "").encode()
        if not secrets.compare_digest(presented, f"Bearer {self.server.token}".encode()):
            return self._refuse(401, "send the context's token as the key")
        if self._traffic is None:
            return self._refuse(400, "a request is served only while a case is being decided")
        return self._forward(content, self._traffic)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def _forward(self, content: bytes, traffic: Traffic) -> None:
        spoken, endpoint = DIALECT_OF_PATH[self.path], self.server.endpoint
        if not endpoint.provider.has_model:
            return self._refuse(400, "the provider is `none`: choose one that has a model")
        try:
            asked = Translation(content, spoken, endpoint, reverse_options=traffic.reverse_options)
        except ValueError as error:
            return self._refuse(400, f"not a plain decision request: {error}")
        exchange = traffic.send(asked.body, asked.questions)
        if (kind := exchange.error_kind) is None:
            return self._respond(200, asked.reply(exchange))
        status = exchange.http_status or 0
        status = status if status >= 400 else _STATUS_OF_KIND.get(kind, 400)
        return self._fail(status, kind, kind, exchange.retry_after)

    def _refuse(self, status: int, why: str, kind: ErrorKind = "subject_error") -> None:
        self.server.note(f"refused a request: {why}")
        if self._traffic:
            self._traffic.refuse(kind)
        self._fail(status, kind, why)

    def _fail(self, status: int, kind: ErrorKind, why: str, wait: float | None = None) -> None:
        """In both dialects' shapes."""
        error = {"type": kind, "param": None, "message": why}
        detail = {"error_type": kind, "message": why}
        self._respond(status, {"error": error, "detail": detail}, wait)

    def _respond(self, status: int, body: object, retry_after: float | None = None) -> None:
        content = json.dumps(body).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if retry_after is not None:
            self.send_header("Retry-After", f"{retry_after:g}")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Silent, as above."""
