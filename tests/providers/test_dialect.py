import json
import random

import pytest

from system1_action.providers.contract import Question
from system1_action.providers.dialect import parse_reply
from system1_action.providers.finic import FINIC

ROUTE = Question(name="route", type="choice", criteria={"fast": "a", "powerful": "b"})
RISK = Question(name="risk", type="noul")


def reply(question, answer, **fields):
    return parse_reply(
        json.dumps({"answers": {question.name: answer}} | fields).encode(), [question]
    )


def choice(fast, powerful, chosen="fast"):
    return {
        "type": "choice",
        "choice": chosen,
        "probabilities": {"fast": fast, "powerful": powerful},
    }


@pytest.mark.parametrize(
    "answer",
    [
        choice(0.66, 0.33),
        choice(0.5, 0.45),
        choice(1, 0),
        choice(0.5, 0.5, "powerful"),
        {"type": "choice", "value": "fast", "probabilities": {"fast": 0.7, "powerful": 0.3}},
        choice(0.7, 0.3) | {"confidence": 7, "new_field": []},
    ],
)
def test_a_valid_choice_keeps_its_raw_probabilities(answer):
    assert reply(ROUTE, answer).answers["route"].probabilities == answer["probabilities"]


@pytest.mark.parametrize(
    "answer",
    [
        choice(0, 0),
        choice(0.9, 0.9),
        choice(0.5, 0.44),
        choice(0.3, 0.7),
        choice(1.02, -0.02),
        choice(float("nan"), 0.5),
        choice("0.7", "0.3"),
        choice(True, False),
        choice(0.7, 0.3, "other"),
        {"type": "choice", "choice": "a", "probabilities": {"a": 0.7, "b": 0.3}},
        {"type": "choice", "choice": "fast", "confidence": 0.9},
        {"type": "noul", "noul": 0.5},
        None,
    ],
)
def test_an_invalid_choice_is_no_answer(answer):
    assert reply(ROUTE, answer).answers is None


@pytest.mark.parametrize("spelling", ["noul", "probability"])
def test_a_noul_has_two_spellings(spelling):
    answer = reply(RISK, {"type": "noul", spelling: 0.25, "calibrated": True}).answers["risk"]
    assert (answer.probabilities["true"], answer.calibrated) == (0.25, True)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 1.01, -0.1, True, "0.5", None])
def test_an_invalid_noul_is_no_answer(value):
    assert reply(RISK, {"type": "noul", "noul": value}).answers is None


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"input_tokens": 12}, 12),
        ({"input_tokens": 12.0}, 12),
        *(({"input_tokens": bad}, None) for bad in (-1, 1.5, True, "12", 10**400, float("nan"))),
        (None, None),
    ],
)
def test_doubtful_usage_is_unknown_and_the_answer_stands(usage, tokens):
    parsed = reply(RISK, {"type": "noul", "noul": 0.5}, usage=usage)
    assert parsed.answers and parsed.input_tokens == tokens


def test_a_damaged_body_never_raises_or_gives_an_impossible_probability():
    rng = random.Random(1)
    valid = json.dumps({"answers": {"route": choice(0.7, 0.3)}, "usage": {"input_tokens": 5}})
    bodies = [b"", b"[]", b"\xff\xfe", b"[" * 100_000, b'{"answers": []}']
    for _ in range(2000):
        body = bytearray(valid.encode())
        body[rng.randrange(len(body))] = rng.choice(b'019-e."{}[],:n')
        bodies.append(bytes(body))
    answered = [a["route"] for body in bodies if (a := parse_reply(body, [ROUTE]).answers)]
    assert 0 < len(answered) < len(bodies)
    assert all(abs(sum(answer.probabilities.values()) - 1) < 0.051 for answer in answered)


def test_key_order_in_the_evidence_does_not_change_the_request():
    one, other = ({"a": 1, "b": {"c": 2, "d": "é"}}, {"b": {"d": "é", "c": 2}, "a": 1})
    assert FINIC.build_request("m", one, ROUTE) == FINIC.build_request("m", other, ROUTE)
    assert json.loads(FINIC.build_request("m", one, ROUTE))["data"] == one
