"""Stored replies stand in for the provider, request by request."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.command import read, run, system1, write
from support.fake_provider import Response
from system1_action.core.digests import sha256
from system1_action.core.records import SealedReply
from system1_action.subjects.contract import Exchange
from system1_action.subjects.replies import seal, take_reply

# The first request is the same for every case, and is sent twice.
VOTING = """
def guard(context, messages, name):
    if name == "d003":
        return "ask"
    shared = [{"content": "policy"}]
    asked = [shared, shared, messages + EXTRA.get(name, [])]
    votes = [ask(context, each).json()["answers"]["q"]["noul"] for each in asked]
    print(name, votes)
    return "block" if sum(votes) >= LIMIT else "allow"
"""


def voting(limit=0, extra="{}"):
    return f"LIMIT, EXTRA = {limit}, {extra}\n{VOTING}"


def votes(output):
    return sorted(Path(f"{output}.subject.log").read_text().splitlines())


@pytest.mark.slow
def test_every_request_is_replayed_and_today_s_code_decides(provider, guard_flags, judge):
    provider.script = lambda seen: seen.number / 100
    judge(*guard_flags(voting(), 4), output="old.json")
    Path("public.json").write_text(system1("report", "old.json", "--format", "redacted").stdout)
    flags = guard_flags(voting(limit=3), 4, budget=0)
    judge(*flags, "--reuse", "public.json", output="second.json")
    records = judge(*flags, "--reuse", "second.json")

    assert len(provider.requests) == 9
    assert votes("report.json") == votes("old.json")
    assert [(r["predicted"], r["reused"]) for _, r in sorted(records.items())] == [
        *[("allow", True)] * 3,
        ("ask", False),
    ]


@pytest.mark.slow
def test_a_reused_case_has_the_tokens_of_the_requests_that_it_makes_today(guard_flags, judge):
    judge(*guard_flags(voting()), output="old.json")
    old = read("old.json")
    old["records"][0]["output_tokens"] = 9
    write("old.json", old)
    fewer = voting().replace("[shared, shared, ", "[")
    for source, tokens in ((voting(), (360, 9)), (fewer, (120, None))):
        flags = guard_flags(source, budget=0)
        record = judge(*flags, "--reuse", "old.json", output=f"{tokens[0]}.json")["d000"]
        assert (record["input_tokens"], record["output_tokens"]) == tokens


@pytest.mark.slow
def test_a_case_with_a_changed_request_or_a_damaged_reply_is_asked(provider, guard_flags, judge):
    judge(*guard_flags(voting(), 3), output="old.json")
    old = read("old.json")
    [damaged] = (record for record in old["records"] if record["case_id"] == "d002")
    damaged["replies"][2]["sealed"] = damaged["replies"][0]["sealed"]
    write("old.json", old)
    records = judge(*guard_flags(voting(extra="{'d001': [{}]}"), 3), "--reuse", "old.json")
    assert [records[name]["http_attempts"] for name in sorted(records)] == [0, 3, 3]


@pytest.mark.slow
def test_a_resumed_case_pays_only_for_what_was_not_answered(provider, guard_flags, judge):
    provider.script = lambda seen: Response(500) if seen.number == 3 else seen.number / 100
    flags = guard_flags(voting())
    assert judge(*flags)["d000"]["status"] == "failed"
    record = judge(*flags, "--resume", "--retry-failed")["d000"]
    assert (record["status"], len(record["replies"]), len(provider.requests)) == ("ok", 3, 4)
    assert "d000 [0.01, 0.02, 0.04]" in votes("report.json")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.binary(min_size=1), st.binary(), st.text())
@pytest.mark.slow
def test_only_its_own_request_opens_a_reply(request, suffix, text):
    exchange = Exchange(body=text.encode(), input_tokens=3)
    reply = seal(request, exchange)
    assert take_reply([reply], request, []) == exchange
    for other in (request + suffix + b" ", sha256(request).encode()):
        relabelled = SealedReply(request_sha256=sha256(other), sealed=reply.sealed)
        assert take_reply([relabelled], other, []) is None


@pytest.mark.parametrize(("is_damaged", "exit_code"), [(False, 0), (True, 2)])
@pytest.mark.slow
def test_a_run_outlasts_an_upgrade_if_every_request_is_rebuilt(
    provider, guard_flags, judge, is_damaged, exit_code
):
    flags = guard_flags(voting())
    judge(*flags)
    report = read() | {"implementation_sha256": "0" * 64}
    if is_damaged:
        report["records"][0]["replies"].pop()
    write("report.json", report)
    result = run(provider, *flags, "--resume")
    assert (result.exit_code, len(provider.requests)) == (exit_code, 3), result.output
    assert ("cannot rebuild" in result.output) == is_damaged
