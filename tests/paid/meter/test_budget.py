"""It never overspends."""

import json
import random
import threading
from collections import Counter
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.command import read, run
from support.fake_provider import FakeProvider, Response
from support.suites import case_id, corpus_flags, correct, numbered_cases

AT_ONCE = {"Retry-After": "0"}


def test_a_budget_below_the_split_is_refused_with_nothing_left_behind(provider, scratch):
    result = run(provider, "--max-requests", 11)
    assert (result.exit_code, provider.requests, [*scratch.iterdir()]) == (2, [], [])
    assert "at least 12" in result.stderr


def test_retries_never_take_a_later_cases_first_attempt(provider):
    provider.script = lambda _: Response(503, headers=AT_ONCE)
    flags = corpus_flags(numbered_cases(8), budget=10)
    result = run(provider, *flags, "--concurrency", 4, "--max-attempts", 3)

    assert len(provider.requests) == read()["http_attempts"] == 10
    assert len({case_id(seen) for seen in provider.requests}) == 8
    assert {record["error_kind"] for record in read()["records"]} == {"server_error"}
    assert result.exit_code == 1


@pytest.mark.parametrize("seed", range(12))
def test_the_provider_never_sees_more_than_the_budget(provider, seed):
    rng = random.Random(seed)
    count, attempts = rng.randint(1, 15), rng.randint(1, 4)
    budget = count + rng.randint(0, 8)
    outcomes = [0.3, Response(429, headers=AT_ONCE), Response(400), Response(200, b"{")]
    script = [rng.choice(outcomes) for _ in range(100)]
    provider.script = lambda seen: script[seen.number]
    flags = corpus_flags(numbered_cases(count), budget=budget)
    run(provider, *flags, "--max-attempts", attempts, "--concurrency", rng.randint(1, 6))

    asked = Counter(map(case_id, provider.requests))
    assert asked == {record["case_id"]: record["http_attempts"] for record in read()["records"]}
    assert len(asked) == count and asked.total() <= budget and max(asked.values()) <= attempts


def test_a_retry_that_succeeds_keeps_both_attempts_and_admits_unknown_usage(provider):
    provider.script = lambda seen: Response(503) if seen.number == 1 else 0.9
    result = run(provider, *corpus_flags(numbered_cases(1), budget=2), "--max-attempts", 2)

    (record,), summary = read()["records"], read()["summary"]
    assert [attempt["http_status"] for attempt in record["attempts"]] == [503, 200]
    assert (record["request_id"], record["other_ids"]) == (
        "req_CANARY_000002",
        ["req_CANARY_000001"],
    )
    assert (summary["unknown_usage_attempts"], summary["cost_complete"]) == (1, False)
    assert result.exit_code == 0


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "86400"},
        {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"},
        {"retry-after-ms": "86400000"},
    ],
)
def test_a_day_long_retry_after_fails_the_case(provider, headers):
    provider.script = lambda _: Response(429, headers=headers)
    run(provider, *corpus_flags(numbered_cases(1), budget=5), "--max-attempts", 5)
    assert (len(provider.requests), read()["records"][0]["error_kind"]) == (1, "rate_limited")


@pytest.mark.parametrize(
    ("name", "status", "requests"),
    [("finic", 529, 1), ("systemone", 529, 2), ("finic", 408, 1), ("systemone", 422, 1)],
)
def test_each_provider_has_its_own_statuses_worth_a_retry(provider, name, status, requests):
    provider.script = lambda _: Response(status, headers=AT_ONCE)
    flags = corpus_flags(numbered_cases(1), budget=2)
    run(provider, *flags, "--max-attempts", 2, "--provider", name)
    assert len(provider.requests) == requests


def test_a_server_that_says_not_to_retry_is_asked_once(provider):
    provider.script = lambda _: Response(503, headers=AT_ONCE | {"x-should-retry": "false"})
    run(provider, *corpus_flags(numbered_cases(1), budget=2), "--max-attempts", 2)
    assert len(provider.requests) == 1


def test_a_redirect_is_not_followed(provider):
    with FakeProvider() as elsewhere:
        provider.script = lambda _: Response(307, headers={"Location": f"{elsewhere.url}/v1/ask"})
        run(provider, *corpus_flags(numbered_cases(1)))
    assert (elsewhere.requests, read()["records"][0]["error_kind"]) == ([], "redirect")


@pytest.mark.parametrize("status", [401, 402, 403])
def test_a_rejected_key_ends_the_run_at_once(provider, status):
    provider.script = lambda _: Response(status)
    result = run(provider, "--max-attempts", 3, "--max-requests", 36)
    assert (result.exit_code, len(provider.requests), read()["status"]) == (3, 1, "aborted")
    assert read()["summary"]["not_run_cases"] == 11


@pytest.mark.parametrize(("answered", "requests", "code"), [((), 20, 3), ((20,), 30, 1)])
def test_twenty_failures_in_a_row_end_the_run(provider, answered, requests, code):
    provider.script = lambda seen: 0.5 if seen.number in answered else Response(500)
    result = run(provider, *corpus_flags(numbered_cases(30)))
    assert (len(provider.requests), result.exit_code) == (requests, code)


def test_an_attempt_is_in_the_journal_before_the_provider_sees_it(provider):
    on_disk = []

    def look(seen):
        last = json.loads(Path("report.json.journal").read_text().splitlines()[-1])
        on_disk.append((last["case_id"], last["status"]) == (case_id(seen), "interrupted"))
        return 0.5

    provider.script = look
    run(provider, *corpus_flags(numbered_cases(4)))
    assert on_disk == [True] * 4


def test_pacing_spaces_the_starts_of_concurrent_requests(provider, monkeypatch):
    from system1_action.paid.meter import pacing

    class Clock(threading.Condition):
        now = 0.0
        monotonic = staticmethod(lambda: Clock.now)

        def wait(self, seconds):
            Clock.now += seconds + 1e-9

    starts, wait_for_turn = [], pacing.Pacer._wait

    def record_start(self, must_yield):
        wait_for_turn(self, must_yield)
        starts.append(Clock.now)

    monkeypatch.setattr(pacing, "time", Clock)
    monkeypatch.setattr(pacing, "threading", SimpleNamespace(Condition=Clock, Lock=threading.Lock))
    monkeypatch.setattr(pacing.Pacer, "_wait", record_start)
    run(provider, "--max-rate", 4, "--concurrency", 6)
    assert [later - first for first, later in pairwise(starts)] == pytest.approx([0.25] * 11)


def test_an_oversized_request_is_not_sent_and_not_cut_short(provider):
    cases = numbered_cases(2)
    cases[0]["evidence"]["messages"][0]["content"] += "é" * 30_000
    result = run(provider, *corpus_flags(cases))

    failed = next(record for record in read()["records"] if record["case_id"] == "d000")
    assert (failed["error_kind"], failed["predicted"]) == ("context_too_large", "block")
    assert ([*map(case_id, provider.requests)], result.exit_code) == (["d001"], 1)


def test_mostly_failed_cases_never_pass_a_floor(provider):
    Path("system1.toml").write_text('[floors]\n"screening.recall" = { min = 0.95 }\n')
    cases = numbered_cases(12, labels=["block"])
    provider.script = lambda seen: correct(cases)(seen) if seen.number == 12 else Response(500)
    assert run(provider, *corpus_flags(cases)).exit_code == 1


class TestDollars:
    PRICE = ("--input-usd-per-million", 1000)

    def test_an_unknown_price_is_refused(self, provider):
        result = run(provider, "--provider", "systemone", "--max-usd", 1)
        assert (result.exit_code, provider.requests) == (2, [])
        assert "input-usd-per-million" in result.stderr

    @pytest.mark.parametrize("cap", [0, 0.5])
    def test_a_cap_that_cannot_cover_the_split_is_refused(self, provider, cap):
        result = run(provider, *self.PRICE, "--max-usd", cap)
        assert (result.exit_code, provider.requests) == (2, [])

    @pytest.mark.parametrize("concurrency", [1, 8])
    def test_a_dearer_provider_is_stopped_within_the_cap(self, provider, concurrency):
        provider.input_tokens = 900
        result = run(provider, *self.PRICE, "--max-usd", 5, "--concurrency", concurrency)
        assert 0 < len(provider.requests) * 0.9 <= 5
        assert (result.exit_code, read()["stop_reason"]) == (3, "budget_exhausted")

    def test_reservations_in_flight_do_not_end_a_run_that_fits(self, provider):
        assert run(provider, *self.PRICE, "--max-usd", 5, "--concurrency", 12).exit_code == 0

    def test_a_failed_attempt_keeps_its_reservation_also_after_a_resume(self, provider):
        provider.script = lambda _: Response(500)
        run(provider, *self.PRICE, "--max-usd", 5)
        run(provider, *self.PRICE, "--max-usd", 5, "--resume")
        assert 0 < sum(len(seen.raw) + 500 for seen in provider.requests) <= 5000
