from pathlib import Path

import pytest

from system1_action.core.errors import Refusal
from system1_action.settings.loading import load_settings


def load(toml, **flags):
    Path("system1.toml").write_bytes(toml.encode() if isinstance(toml, str) else toml)
    return load_settings(flags)


def test_flags_beat_the_file_which_beats_the_defaults(scratch):
    settings = load("risk_threshold = 0.3\nseed = 5", seed="6", model=None)
    assert (settings.risk_threshold, settings.seed, settings.route_minimum) == (0.3, 6, 0.6)


def test_a_file_as_people_save_it_reads_the_same(scratch):
    assert load("\ufeff\r\nRisk-Threshold = 0.3\r\n\r\n") == load("risk_threshold = 0.3")


def test_a_corpus_path_is_relative_to_the_file_that_names_it(scratch):
    Path("suite").mkdir()
    Path("suite/s.toml").write_text('corpus = "cases.json"')
    assert load_settings({"config": "suite/s.toml"}).corpus == "suite/cases.json"


def test_floors_can_be_written_three_ways(scratch):
    ways = [
        '[floors]\n"routing.fallback_rate" = { max = 0.2, on = "bound" }',
        '[floors]\nrouting.fallback_rate = { max = 0.2, on = "bound" }',
        '[floors.routing.fallback_rate]\nmax = 0.2\non = "bound"',
    ]
    for way in ways:
        assert dict(load(way).floors["routing.fallback_rate"]) == {
            "min": None,
            "max": 0.2,
            "on": "bound",
        }


@pytest.mark.parametrize(
    "key",
    [
        *("provider", "base_url", "base-url", "api_key", "input_usd_per_million", "max_requests"),
        *("max_attempts", "allow_paid", "report_recipient", "max_usd", "repeats", "template"),
    ],
)
def test_the_file_cannot_direct_money_or_secrets(scratch, key):
    with pytest.raises(Refusal, match="pull request can edit") as refusal:
        load(f'{key} = "CANARY"')
    assert "CANARY" not in str(refusal.value)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("risk_treshold = 0.4", "Did you mean `risk_threshold`"),
        ('[wording]\nscren = "x"', "Did you mean `screen`"),
        ('[wording]\nfast = "x"\npowerful = "x"', "same text"),
        ('[floors]\n"screening.recal" = { min = 0.9 }', "Did you mean `screening.recall`"),
        ('[floors]\n"screening.recall" = 0.9', "needs a direction"),
        ('[floors]\n"screening.recall" = { min = 95 }', "0.95"),
        ('[floors]\n"screening.recall" = { minimum = 0.9 }', "has no key `minimum`"),
        ('[floors]\n"screening.recall" = {}', "needs `min` or `max`"),
        ('[floors]\nfailed_assessments = { max = 0, on = "bound" }', "no interval"),
        ('[floors]\n"screening.recall" = { min = 1 }\nscreening.recall.min = 0', "set twice"),
        ("[floors]\nrisk_threshold = 0.4", "Move it above the first table"),
        ('[wording]\nhook-settings = ["a.json"]', "Move it above the first table"),
        ("risk_threshold = nan", "risk_threshold"),
        ("risk_threshold = true", "risk_threshold"),
        ("risk_threshold = 0,5", "line 1"),
        ("seed = 1\nSEED = 2", "set twice"),
        ("seed = 1".encode("utf-16"), "UTF-8"),
        ("a = " + "[" * 50_000, "nested"),
        ("#" * 200_001, "limit"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_file_is_refused_with_its_cause(scratch, toml, message):
    with pytest.raises(Refusal) as refusal:
        load(toml)
    assert "system1.toml" in str(refusal.value) and message in str(refusal.value)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('hook = ""', "hook: is empty"),
        ('hook_settings = [" "]', "is empty"),
        ('agent_version = "latest"', "write a plain number"),
        ('subject = "guard.py"', "write it as module:factory"),
    ],
)
def test_a_misshapen_value_in_the_file_gets_advice_and_no_regular_expression(scratch, line, advice):
    with pytest.raises(Refusal, match=advice):
        load(line)
