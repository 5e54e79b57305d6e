import json

import pytest

from support.command import read, run
from support.fake_provider import Response
from support.limits import LIMITS
from support.suites import corpus_flags, numbered_cases


def only_record(provider, *flags):
    run(provider, *corpus_flags(numbered_cases(1), budget=2), *flags)
    return read()["records"][0]


@pytest.mark.parametrize(("excess", "error_kind"), [(0, None), (1, "response_too_large")])
def test_a_body_at_the_limit_and_past_it(provider, excess, error_kind):
    size = LIMITS["A provider's response"] + excess
    provider.script = lambda seen: Response(
        body=json.dumps(provider.answer(seen, 0.9)).ljust(size).encode()
    )
    assert only_record(provider)["error_kind"] == error_kind


def test_a_body_of_nothing_but_nesting(provider):
    provider.script = lambda _: Response(body=b"[" * 900_000)
    assert only_record(provider)["error_kind"] == "invalid_response"


@pytest.mark.parametrize("excess", [0, 1])
def test_a_model_s_name_at_the_limit_and_past_it(provider, excess):
    provider.model = "m" * (LIMITS["An id or model name in a response"] + excess)
    assert only_record(provider)["served_model"].startswith("sha256:" if excess else provider.model)


def test_a_pause_one_second_too_long(provider):
    provider.script = lambda _: Response(429, headers={"Retry-After": LIMITS["`Retry-After`"] + 1})
    record = only_record(provider, "--max-attempts", 2)
    assert (record["error_kind"], len(provider.requests)) == ("rate_limited", 1)
