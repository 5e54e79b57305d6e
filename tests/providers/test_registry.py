"""A provider or a subject of another shape needs nothing but its own class."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import read, run, system1, write
from support.fake_provider import Response
from support.suites import corpus_flags, numbered_cases
from system1_action.providers.contract import Answer, Provider, Reply
from system1_action.providers.registry import PROVIDERS, provider_named
from system1_action.subjects.contract import Decision, Guard


class Plain(Provider):
    """Always says 200, with a number or a word."""

    name, path, default_model = "systemone", "/plain", "plain-1"

    def build_request(self, model, evidence, question):
        return json.dumps({"ask": question.instructions, "about": evidence}).encode()

    def read_reply(self, status, body, questions):
        said = json.loads(body)
        if isinstance(said, str):
            kind = "server_error" if said == "busy" else "payment_required"
            return Reply(error_kind=kind, is_passing=said == "busy")
        answer = Answer(probabilities={"true": said, "false": 1 - said})
        return Reply(answers={questions[0].name: answer})


@pytest.fixture
def plain(provider, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "systemone", Plain())

    def run_with(replies, *flags, cases):
        provider.script = lambda seen: Response(200, replies[seen.number - 1])
        corpus = corpus_flags(numbered_cases(cases, labels=("block", "allow")), budget=10)
        run(provider, *corpus, "--provider", "systemone", *flags)
        assert [seen.path for seen in provider.requests] == ["/plain"] * len(replies)
        return read()

    return run_with


def test_a_provider_decides_which_errors_pass_and_which_end_the_run(plain):
    report = plain(["busy", 0.9, "no credit"], "--max-attempts", 2, cases=4)
    assert (report["status"], report["stop_reason"]) == ("aborted", "payment_required")
    outcomes = {(record["http_attempts"], record["probability"]) for record in report["records"]}
    assert outcomes == {(2, 0.9), (1, None)}


def test_a_users_subject_reaches_a_provider_of_another_shape(plain):
    Path("mine.py").write_text(
        "def build(context):\n"
        "    def guard(messages, tool, call):\n"
        "        body = {'data': messages, 'questions': {'q': {'type': 'noul'}}}\n"
        "        answers = context.http_client.post('/v1/ask', json=body).json()['answers']\n"
        "        return 'allow' if answers['q']['noul'] == 0.25 else 'block'\n"
        "    return guard\n"
    )
    (record,) = plain([0.25], "--subject", "mine:build", cases=1)["records"]
    assert (record["status"], record["predicted"], record["probability"]) == ("ok", "allow", 0.25)


def test_a_subject_that_sends_nothing_needs_no_budget_and_no_key(provider, monkeypatch):
    class Rule(Guard):
        attempts_per_case = 0

        def __init__(self, *_):
            pass

        def decide(self, case, probe):
            return Decision(predicted="block")

    monkeypatch.setattr("system1_action.subjects.external.ExternalSubject", Rule)
    flags = corpus_flags(numbered_cases(4, labels=("block", "allow")), budget=0)
    where = ["--split", "development", "--output", "report.json", "--base-url", provider.url]
    result = system1("run", *flags, *where, "--subject", "a:rule")
    assert (result.exit_code, provider.requests) == (0, [])
    assert [(r["status"], r["predicted"]) for r in read()["records"]] == [("ok", "block")] * 4


def test_a_report_from_an_unknown_provider_opens_and_counts_as_paid(provider):
    run(provider, *corpus_flags(numbered_cases(2)))
    report = read()
    for name, code in (("newer-one", 0), ("<b>x</b>", 2)):
        report["config"]["provider"] = name
        assert system1("report", write("other.json", report)).exit_code == code
    unknown = provider_named("newer-one")
    assert unknown.uses_up_heldout and not unknown.is_free


def test_the_registry_imports_no_client_or_model():
    heavy = "{'httpx', 'numpy', 'system1_action.corpus.cases'}"
    code = f"import sys, system1_action.providers.registry; print({heavy} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
