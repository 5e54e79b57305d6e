"""A cap in dollars holds against the server's true bill, whatever usage it reports."""

import json
import socket
import threading
from pathlib import Path

import pytest

from support.billing import CHAT_FLAGS, HABITS, OF_ANY_SERVER, PRICE_FLAGS, billed
from support.command import read, run_arguments, system1, write
from support.fake_provider import KEY, Response
from support.suites import corpus_flags, numbered_cases
from system1_action.core.prices import Price
from system1_action.core.records import Attempt
from system1_action.paid.meter.budget import Budget
from system1_action.paid.meter.charging import Reserves
from system1_action.providers.registry import PROVIDERS

CASES = 12


def run(server, *flags, cases=CASES, api=CHAT_FLAGS, **where):
    corpus = corpus_flags(numbered_cases(cases, labels=["block"]), budget=2 * cases)
    arguments = run_arguments(server, *api, *PRICE_FLAGS, *corpus, *flags, **where)
    return system1(*arguments, env={"OPENAI_API_KEY": KEY, "FINIC_API_KEY": KEY})


def bill_of(server, habit):
    """The list that takes each answer's true cost. `habit` may be a function of the request."""
    bill = []

    def script(seen):
        reply = billed(server, seen, 0.9, habit(seen) if callable(habit) else habit)
        bill.append(reply.usd)
        return Response(body=reply.body)

    server.script = script
    return bill


def ledger_usd():
    runs = json.loads(Path(".system1/ledger.json").read_text())["runs"].values()
    return sum(charge["usd"] for each in runs for charge in each["charges"])


@pytest.mark.parametrize(
    ("api", "habit", "cap"),
    [(CHAT_FLAGS, habit, 0.01) for habit in HABITS]
    + [((), habit, 0.007) for habit in OF_ANY_SERVER],
)
def test_the_true_bill_stays_under_the_cap_through_resumes(provider, api, habit, cap):
    bill = bill_of(provider, habit)
    for resuming in ([], ["--resume"], ["--resume", "--retry-failed"]):
        run(provider, "--max-usd", cap, "--concurrency", 8, *resuming, api=api)
    assert 0 < sum(bill) <= cap < CASES * max(bill)
    assert sum(bill) <= ledger_usd() + 1e-12
    assert read()["summary"]["charged_usd"] == pytest.approx(ledger_usd())


@pytest.mark.parametrize("habit", ["honest", "cache writes"])
def test_usage_that_is_true_is_the_cost_and_the_charge(provider, habit):
    bill = bill_of(provider, habit)
    run(provider, cases=3)
    summary = read()["summary"]
    figures = (summary["estimated_known_decision_cost_usd"], summary["charged_usd"], ledger_usd())
    assert figures == pytest.approx([sum(bill)] * 3) and summary["cost_complete"]


def test_zero_usage_is_not_shown_as_free_and_fills_the_monthly_cap(provider):
    bill_of(provider, "zeros")
    flags = ("--monthly-max-usd", 0.017, "--max-attempts", 2)
    first = run(provider, *flags, cases=3)
    summary = read()["summary"]
    assert (summary["unknown_usage_attempts"], summary["cost_complete"]) == (3, False)
    assert first.exit_code == 0 and "by a cautious count" in first.output
    second = run(provider, *flags, cases=3, output="next.json")
    assert (second.exit_code, len(provider.requests)) == (2, 3)


def test_shards_together_stay_under_the_cap(provider):
    bill = bill_of(provider, "zeros")
    for shard in ("1/2", "2/2"):
        run(provider, "--max-usd", 0.011, "--shard", shard, output=f"{shard[0]}.json")
    assert 0 < sum(bill) <= 0.011 < CASES * min(bill)


@pytest.mark.parametrize("habit", [each for each in HABITS if each.startswith("ignores")])
def test_the_first_request_goes_alone_and_an_oversized_reply_ends_the_run(provider, habit):
    bill_of(provider, habit)
    ended = run(provider, "--max-usd", 100, "--concurrency", 8)
    assert (ended.exit_code, len(provider.requests)) == (3, 1)
    assert "token-limit-name" in ended.stderr


def test_requests_in_flight_cannot_pass_the_cap_when_the_limit_is_ignored_later(provider):
    bill = bill_of(provider, lambda seen: "honest" if seen.number == 1 else "ignores the limit")
    run(provider, "--max-usd", 0.014, "--concurrency", 8)
    assert len(bill) == 2 and sum(bill) <= 0.014


def test_a_roomy_cap_lets_requests_go_side_by_side_after_the_first(provider):
    together = threading.Barrier(4, timeout=60)

    def habit(seen):
        if seen.number > 1:
            together.wait()
        return "honest"

    bill_of(provider, habit)
    assert run(provider, "--max-usd", 1, "--concurrency", 4, cases=5).exit_code == 0


def test_refusals_cost_nothing_and_are_retried_under_a_tight_cap(provider):
    refusal = Response(429, headers={"Retry-After": "0"})
    provider.script = lambda seen: refusal if seen.number <= 3 else 0.9
    result = run(provider, "--max-usd", 0.0045, "--max-attempts", 4, api=())
    assert (result.exit_code, len(provider.requests)) == (0, CASES + 3)
    assert ledger_usd() == pytest.approx(CASES * 120 / 1e6)


@pytest.mark.parametrize(
    ("status", "error", "is_charged"),
    [
        (400, {"message": "Bad."}, False),
        (401, {}, False),
        (400, {"code": "content_filter"}, True),
        (400, {"message": "The model's output limit was reached."}, True),
        (200, {"code": 429}, True),
        (408, {}, True),
        (503, {}, True),
    ],
)
def test_a_failure_is_charged_only_if_a_model_may_have_run(provider, status, error, is_charged):
    provider.script = lambda _: Response(status, {"error": {"type": "error"} | error})
    run(provider, cases=1)
    assert (ledger_usd() > 0) == is_charged


def test_a_request_that_reached_no_server_costs_nothing(provider):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run(provider, "--base-url", f"http://127.0.0.1:{deaf.getsockname()[1]}", cases=1)
    assert (read()["http_attempts"], ledger_usd()) == (1, 0)


def test_a_prompt_of_one_token_a_byte_that_is_all_written_to_the_cache_was_reserved():
    price, request = Price(1.0), b"{}" + b" " * 40_000
    reserves = Reserves(PROVIDERS["openai-chat"])
    size = len(request)
    dearest = Attempt(request_bytes=size, input_tokens=size, cache_write_tokens=size)
    budget = Budget(requests=1, reserves=reserves, usd=price.charge(dearest) * 0.99, price=price)
    assert budget.take(request, promised=False) is None


def test_zeros_that_an_older_release_stored_count_as_unknown_on_resume(provider):
    bill_of(provider, "honest")
    run(provider, "--max-usd", 0.01)
    report, sent = read(), len(provider.requests)
    for record in report["records"]:
        for attempt in record["attempts"]:
            attempt |= {"input_tokens": 0, "output_tokens": 0}
    write("report.json", report)
    Path(".system1/ledger.json").unlink()
    assert run(provider, "--max-usd", 0.01, "--resume").exit_code == 2
    assert len(provider.requests) == sent < CASES


@pytest.mark.parametrize("name", ["finic", "openai-decisions"])
@pytest.mark.parametrize("cap", ["--max-usd", "--monthly-max-usd"])
def test_another_model_does_not_get_the_default_models_price(provider, name, cap):
    arguments = run_arguments(provider, "--provider", name, "--model", "dearer-2", cap, 1)
    refused = system1(*arguments, env={"OPENAI_API_KEY": KEY, "FINIC_API_KEY": KEY})
    assert (refused.exit_code, provider.requests) == (2, [])
    assert "input-usd-per-million" in refused.stderr
