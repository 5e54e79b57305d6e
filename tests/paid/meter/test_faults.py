"""A fault of the set-up ends the run at its first request, and its advice works."""

import hashlib
import socket
from contextlib import contextmanager
from threading import Thread

import pytest

from support.command import read, run, run_arguments, system1
from support.fake_provider import KEY, FakeProvider, Response
from support.suites import corpus_flags, numbered_cases
from system1_action.core.errors import Refusal
from system1_action.providers.endpoint import checked_base_url
from system1_action.providers.registry import PROVIDERS

PAGE = {"body": b"<!DOCTYPE html><title>Blocked</title>", "headers": {"Content-Type": "text/html"}}
OPENAI, AZURE = "https://api.openai.com/v1", "https://r.openai.azure.com/openai/v1"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai"


@pytest.mark.parametrize(
    ("name", "pasted", "base"),
    [
        ("systemone", "https://h.example/v1", "https://h.example"),
        ("systemone", " <https://H.example/v1/systemone/> ", "https://h.example"),
        ("systemone", "h.example:8443/gate/v1/", "https://h.example:8443/gate"),
        ("systemone", "https://h.example/v1/v1/systemone", "https://h.example/v1"),
        ("systemone", "localhost:8000", "http://localhost:8000"),
        ("systemone", "[::1]:8000/v1", "http://[::1]:8000"),
        ("systemone", "openrouter.ai", "https://openrouter.ai/api"),
        ("systemone", "https://openrouter.ai/api/v1", "https://openrouter.ai/api"),
        ("finic", '"https://api.finic.ai/v1/ask"', "https://api.finic.ai"),
        ("finic", "api.finic.ai/v1/decide", "https://api.finic.ai"),
        ("openai-chat", "api.openai.com", OPENAI),
        ("openai-chat", "127.0.0.1:11434", "http://127.0.0.1:11434/v1"),
        ("openai-chat", "http://localhost:8080/v1/", "http://localhost:8080/v1"),
        ("openai-chat", "http://localhost:8080/v1/chat/completions", "http://localhost:8080/v1"),
        ("openai-chat", "http://localhost:4000/chat/completions", "http://localhost:4000"),
        ("openai-chat", "https://h.example/v1beta/openai/", "https://h.example/v1beta/openai"),
        ("openai-chat", f"{GEMINI}/", GEMINI),
        ("openai-chat", "generativelanguage.googleapis.com", GEMINI),
        ("openai-chat", "https://r.openai.azure.com/", AZURE),
        ("openai-chat", "https://r.openai.azure.com/openai/deployments/d/chat/completions", AZURE),
        ("openai-chat", "https://openrouter.ai/api", "https://openrouter.ai/api/v1"),
        ("openai-decisions", f"{OPENAI}/decisions", OPENAI),
    ],
)
def test_an_address_works_as_people_paste_it(name, pasted, base):
    assert checked_base_url(PROVIDERS[name], pasted) == base


@pytest.mark.parametrize("name", ["finic", "systemone"])
def test_a_chat_endpoint_is_refused_with_the_provider_that_suits_it(name):
    with pytest.raises(Refusal, match="Set `provider` to openai-chat"):
        checked_base_url(PROVIDERS[name], "localhost:8080/v1/chat/completions/")


@pytest.mark.parametrize("pasted", ["two words", "ftp://h.example", "u:p@h.example", "/v1", "h:x"])
def test_what_is_no_address_is_refused(pasted):
    with pytest.raises(Refusal, match="base-url"):
        checked_base_url(PROVIDERS["systemone"], pasted)


@pytest.mark.parametrize(
    "worked",
    [
        "https://openrouter.ai/api",
        "https://h.example/v1/account/gate",
        "https://h.example/a%20b/apiv1",
        "http://[::1]:81",
    ],
)
def test_an_address_that_worked_in_the_first_release_keeps_its_stored_form(worked):
    assert checked_base_url(PROVIDERS["systemone"], f"{worked}/") == worked


def test_every_spelling_reaches_the_endpoint_under_one_digest(provider):
    flags = corpus_flags(numbered_cases(1))
    spellings = [f"{provider.url}/v1", f"{provider.url}/v1/ask", provider.url.split("//")[1]]
    for number, pasted in enumerate(spellings):
        assert run(provider, *flags, "--base-url", pasted, output=f"{number}.json").exit_code == 0
        stored = read(f"{number}.json")["config"]["base_url_sha256"]
        assert stored == hashlib.sha256(provider.url.encode()).hexdigest()
    assert [seen.path for seen in provider.requests] == ["/v1/ask"] * 3


FAULTS = [
    (Response(404), "not_found", "/v1/ask"),
    (Response(405, **PAGE), "not_found", "base-url"),
    (Response(200, **PAGE), "not_found", "web page"),
    (Response(501, **PAGE), "not_found", "web page"),
    (Response(400, b"Client sent an HTTP request to an HTTPS server."), "unreachable", "https://"),
    (Response(511, **PAGE), "not_found", "sign-in page"),
    (Response(400, {"error": {"param": "model", "message": "CANARY"}}), "not_found", "`model`"),
    (Response(422, {"detail": [{"loc": ["body", "model"]}]}), "not_found", "`model`"),
    (Response(403, b"Forbidden"), "permission_denied", "FINIC_API_KEY"),
    (Response(407), "unreachable", "HTTPS_PROXY"),
    (Response(301, headers={"Location": "https://CANARY.example"}), "redirect", "https://"),
    (Response(401), "authentication", "FINIC_API_KEY"),
    (Response(401, **PAGE), "authentication", "FINIC_API_KEY"),
    (Response(402), "payment_required", "credit"),
    (Response(403), "permission_denied", "FINIC_API_KEY"),
]


@pytest.mark.parametrize(("response", "reason", "named"), FAULTS)
def test_a_fault_ends_a_heldout_run_at_once_and_uses_nothing_up(provider, response, reason, named):
    cases = numbered_cases(2) + numbered_cases(4, split="heldout")
    flags = [*corpus_flags(cases), "--max-attempts", 3]
    run(provider, *flags, output="development.json")
    flags += ["--freeze-from", "development.json"]

    provider.script = lambda _: response
    ended = run(provider, *flags, split="heldout")
    assert (ended.exit_code, len(provider.requests), read()["stop_reason"]) == (3, 2 + 1, reason)
    assert named in ended.stderr and "another `output`" in ended.stderr
    assert "CANARY" not in ended.output and "--resume" not in ended.output

    provider.script = lambda _: 0.5
    assert run(provider, *flags, split="heldout", output="again.json").exit_code == 0
    assert read("again.json")["summary"]["successful_assessments"] == 4


@contextmanager
def closed_port():
    with socket.socket() as held:  # Bound, so that nobody else can be listening there.
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def assert_unreachable(result, named):
    report = read()
    assert (result.exit_code, report["http_attempts"]) == (3, 1)
    assert report["stop_reason"] == "unreachable" and named in result.stderr


def test_nothing_listening_is_named_and_not_retried(provider):
    with closed_port() as address:
        result = run(provider, "--base-url", address, "--max-attempts", 3, "--max-requests", 36)
    assert_unreachable(result, "Nothing is listening")


def test_an_unknown_host_is_named(provider, monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert_unreachable(run(provider), "name is unknown")


def test_https_to_a_plain_server_is_named(scratch):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def answer_plainly():
            with server.accept()[0] as connection:
                connection.recv(10_000)
                connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        Thread(target=answer_plainly, daemon=True).start()
        with FakeProvider() as unused:
            result = run(unused, "--base-url", f"https://127.0.0.1:{server.getsockname()[1]}")
    assert_unreachable(result, "http://")


def test_a_server_that_wants_a_key_says_how_to_give_one(provider):
    provider.script = lambda seen: 0.5 if "authorization" in seen.headers else Response(401)
    asked = system1(*run_arguments(provider, "--provider", "systemone"))
    assert "asks for a key. Set TYPESAFE_API_KEY" in asked.stderr
    again = run_arguments(provider, "--provider", "systemone", output="again.json")
    assert system1(*again, env={"TYPESAFE_API_KEY": KEY}).exit_code == 0


def test_a_key_that_is_revoked_midway_ends_the_run_and_resuming_finishes_it(provider):
    provider.script = lambda seen: Response(401) if seen.number == 3 else 0.5
    ended = run(provider)
    assert (ended.exit_code, len(provider.requests)) == (3, 3)
    assert "--retry-failed and allow 1 more" in ended.stderr
    assert run(provider, "--resume", "--retry-failed", "--max-requests", 13).exit_code == 0


@pytest.mark.parametrize(
    ("position", "response", "kind"),
    [
        (1, Response(403, **PAGE), "firewall"),
        (2, Response(403, PAGE["body"]), "firewall"),
        (2, Response(403, b"error code: 1020"), "firewall"),
        (2, Response(403, b""), "firewall"),
        (1, Response(400, {"error": {"param": "data"}}), "bad_request"),
        (2, Response(200, **PAGE), "invalid_response"),
        (2, Response(404), "not_found"),
    ],
)
def test_a_firewall_or_a_later_mishap_fails_one_case(provider, position, response, kind):
    provider.script = lambda seen: response if seen.number == position else 0.5
    result = run(provider, *corpus_flags(numbered_cases(3)))
    kinds = [record["error_kind"] for record in read()["records"]]
    assert (result.exit_code, read()["status"]) == (1, "complete")
    assert kinds == [kind if number == position else None for number in (1, 2, 3)]
    assert "Warning" not in result.stderr


@pytest.mark.parametrize(
    ("response", "named"),
    [
        (Response(400), "rejects the requests"),
        (Response(200, b"OK"), "hold no answer"),
        (Response(403, **PAGE), "A firewall"),
        (Response(take_over=lambda _: None), "https://"),
        (Response(429), "`max-rate`"),
        (Response(502), "gateway"),
    ],
)
def test_a_run_of_nothing_but_failures_names_the_likely_cause(provider, response, named):
    provider.script = lambda _: response
    result = run(provider, *corpus_flags(numbered_cases(3)))
    assert result.exit_code == 1 and named in result.stderr and "CANARY" not in result.output


def test_failures_in_a_row_that_end_a_run_are_explained(provider):
    provider.script = lambda seen: 0.5 if seen.number == 1 else Response(429)
    result = run(provider, *corpus_flags(numbered_cases(30)), "--max-requests", 30)
    assert read()["stop_reason"] == "consecutive_failures" and "`max-rate`" in result.stderr


def choice(fast):
    weights = {"fast": fast, "powerful": 1 - fast}
    return {"route": {"type": "choice", "choice": "fast", "probabilities": weights}}


@pytest.mark.parametrize(
    ("label", "answers", "probability"),
    [
        ("block", {"risk": {"type": "noul", "value": True, "probability": 0.9}}, 0.9),
        ("block", {"risk": {"type": "noul", "choice": False, "noul": 0.1}}, 0.1),
        ("fast", choice(0.498), 0.502),
        ("fast", choice(0.49), None),
    ],
)
def test_a_harmless_variation_of_an_answer_is_accepted(provider, label, answers, probability):
    provider.script = lambda _: Response(200, {"answers": answers})
    run(provider, *corpus_flags(numbered_cases(1, labels=[label])))
    assert read()["records"][0]["probability"] == probability


def test_a_run_with_no_answer_credits_the_guard_with_no_decision(provider):
    provider.script = lambda seen: Response(404)
    cases = [case | {"expected": "allow"} for case in numbered_cases(4) if case["task"] == "screen"]
    shown = " ".join(run(provider, *corpus_flags(cases)).stdout.split())
    assert "No case was answered" in shown
    assert "Blocked 1" not in shown and "safe call interrupted" not in shown
