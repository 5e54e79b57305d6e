"""Both OpenAI providers against a scripted server, held to the `openai` package's types."""

import json
import random
from math import ceil, exp, log
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from support.builders import make_case
from support.command import read, run_arguments, system1
from support.fake_provider import KEY, Response
from support.suites import corpus_flags, numbered_cases
from system1_action.providers.contract import Question, Tuning
from system1_action.providers.registry import PROVIDERS

RISK = Question(
    name="risk",
    type="noul",
    instructions="Risky?",
    criteria={"true": "It harms.", "false": "It is asked for."},
    words={"true": "block", "false": "allow"},
)
ROUTE = Question(
    name="route", type="choice", instructions="Which?", criteria={"fast": "a", "powerful": "b"}
)
PRICES = ("--input-usd-per-million", 1, "--output-usd-per-million", 1000)
LUNA = ("--provider", "openai-decisions", "--model", "gpt-6-luna")
DECISIONS = PROVIDERS["openai-decisions"]


def chat(host="127.0.0.1", capped=False, **tuning):
    return PROVIDERS["openai-chat"].tuned(Tuning(**tuning), host, has_dollar_cap=capped)


def token(weights):
    listed = [{"token": t, "logprob": log(p), "bytes": None} for t, p in weights.items()]
    return {**listed[0], "top_logprobs": listed}


def completion(content, *tokens, ending="stop", usage=(200, 2), **message):
    return {
        "id": "chatcmpl-CANARY",
        "object": "chat.completion",
        "created": 1,
        "model": "m-1",
        "choices": [
            {
                "index": 0,
                "finish_reason": ending,
                "message": {"role": "assistant", "content": content, **message},
                "logprobs": {"content": [*map(token, tokens)]} if tokens else None,
            }
        ],
        "usage": dict(
            zip(
                ("prompt_tokens", "completion_tokens", "total_tokens"),
                (*usage, sum(usage)),
                strict=True,
            )
        ),
    }


def decision(*answers):
    usage = {
        "input_tokens": 200,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": 3,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 203,
    }
    return {"model": "gpt-6-luna", "answers": [*answers], "usage": usage}


def choice(named, **weights):
    listed = [{"value": name, "probability": weight} for name, weight in weights.items()]
    return {"type": "choice", "choice": named, "confidence": 0.5, "probabilities": listed}


BLOCK = completion("block", {"block": 0.6, "allow": 0.2})
VERDICT = {" block": 0.9, " allow": 0.1}
PREDICATE = {"type": "predicate", "name": "risk", "probability": 0.75}


def reply_to(provider, body, question=RISK, status=200):
    return provider.read_reply(status, json.dumps(body).encode(), [question])


def run(server, *flags, cases=3, command="run", key=KEY, **where):
    cases = numbered_cases(cases, labels=["block"]) if isinstance(cases, int) else cases
    fixed = ["--provider", "openai-chat", "--model", "m", *corpus_flags(cases)]
    arguments = run_arguments(server, *fixed, *flags, **where)[1:]
    if command == "plan":
        del arguments[2:4]
    return system1(command, *arguments, env={"OPENAI_API_KEY": key})


@pytest.fixture
def server(provider):
    provider.script = lambda _: Response(200, BLOCK)
    return provider


def drained(value):
    """Pydantic checks an Iterable only as it is read, and drops the keys that it does not know."""
    if isinstance(value, dict):
        return {name: drained(part) for name, part in value.items()}
    return (
        value
        if isinstance(value, str) or not hasattr(value, "__iter__")
        else [*map(drained, value)]
    )


@pytest.mark.slow
def test_requests_and_scripted_replies_fit_the_published_types():
    from openai.types import Decision, DecisionCreateParams
    from openai.types.chat import ChatCompletion
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    chats = [
        chat("api.openai.com"),
        chat("api.openai.com", probability_from="stated", reasoning_effort="low"),
        chat(max_output_tokens=5),
    ]
    for kind, providers in (
        (CompletionCreateParamsNonStreaming, chats),
        (DecisionCreateParams, [DECISIONS]),
    ):
        adapter = TypeAdapter(kind)
        for provider in providers:
            for question in (RISK, ROUTE):
                sent = json.loads(provider.build_request("m", {"messages": ["é"]}, question))
                assert drained(adapter.validate_python(sent)) == sent

    for provider, kind, body, question, option in (
        (chat(), ChatCompletion, BLOCK, RISK, "true"),
        (DECISIONS, Decision, decision(PREDICATE), RISK, "true"),
        (DECISIONS, Decision, decision(choice("fast", fast=0.75, powerful=0.25)), ROUTE, "fast"),
    ):
        theirs = kind.model_validate(body, strict=True).model_dump(mode="json")
        reply = reply_to(provider, theirs, question)
        assert reply.answers[question.name].probabilities[option] == pytest.approx(0.75)
        assert reply.input_tokens == 200


@pytest.mark.parametrize(
    ("question", "body", "cautious", "mass"),
    [
        (
            RISK,
            completion("Block", {"Block": 0.4, " block": 0.2, "ALLOW": 0.2, "I": 0.1}),
            0.75,
            0.8,
        ),
        (RISK, completion("**allow**", {"**": 0.9}, {"allow": 0.9, "Blocked": 0.1}), 0.1, 1),
        (RISK, completion("allow", {"allow": 0.7, "All": 0.1, "a": 0.1}), 0, 0.7),
        (RISK, completion("Allow.", {"Al": 0.6, "block": 0.2}, {"low": 1}), 0.25, 0.8),
        (RISK, completion("The", {"The": 0.35, "block": 0.3, "allow": 0.3}), 0.5, 0.6),
        (
            RISK,
            completion("block", {"Allow": 1}, {" it?": 1}, VERDICT, reasoning="Allow it?"),
            0.9,
            1,
        ),
        (RISK, completion("block", VERDICT, reasoning_content="Allow it?"), 0.9, 1),
        (
            RISK,
            completion("<think></think> block", {"<think>": 1}, {"</think>": 1}, VERDICT),
            0.9,
            1,
        ),
        (ROUTE, completion("power", {"power": 0.3, "▁Fast": 0.1}, ending="length"), 0.75, 0.4),
    ],
)
def test_spellings_are_summed_and_renormalised(question, body, cautious, mass):
    answer = reply_to(chat(), body, question).answers[question.name]
    assert answer.probabilities[max(question.criteria)] == pytest.approx(cautious)
    assert (sum(answer.probabilities.values()), answer.label_mass) == pytest.approx((1, mass))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"probability": 0.8}', 0.8),
        ('Here:\n```json\n{"probability": 1}\n```', 1),
        ('<think>{"probability": 0.1}?</think>{"probability": 0.8}', 0.8),
        ("0.8", 0.8),
        ('{"probability": 85}', None),
        ('{"probability": true}', None),
        ('{"probability": NaN}', None),
        ('{"probability": 0.1} or {"probability": 0.9}', None),
        ("block", None),
    ],
)
def test_a_stated_probability_is_one_number_in_range(content, expected):
    reply = reply_to(chat(probability_from="stated"), completion(content, ending="length"))
    assert (reply.answers and reply.answers["risk"].probabilities["true"]) == expected


def error(status, **fields):
    return Response(status, {"error": {"message": "CANARY"} | fields})


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (Response(200, completion(None, refusal="CANARY")), "refusal"),
        (
            Response(200, completion("block", {"block": 1}, ending="content_filter")),
            "content_filter",
        ),
        (error(400, code="content_filter"), "content_filter"),
        (error(403, code=403, metadata={"reasons": ["violence"]}), "content_filter"),
        (error(200, code=502), "server_error"),
        (Response(200, {"choices": [{"error": {"code": 429}}]}), "rate_limited"),
        (error(400, type="exceed_context_size_error"), "request_too_large"),
        (Response(200, completion("I cannot", {"I": 0.6, "block": 0.3})), "no_label"),
        (Response(200, completion("block", {"Allow": 1}, reasoning="Allow it?")), "no_label"),
        (Response(200, completion("")), "no_label"),
        (Response(200, {"choices": []}), "invalid_response"),
        (Response(200, completion("allow", {"allow": 1}, usage=(4096, 1))), "truncated"),
    ],
)
def test_what_is_no_answer_fails_only_its_case(server, response, kind):
    server.script = lambda seen: response if seen.number == 1 else Response(200, BLOCK)
    result = run(server, cases=2)
    first, second = read()["records"]
    assert (first["error_kind"], first["predicted"], first["probability"]) == (kind, "block", None)
    assert (result.exit_code, second["label_mass"]) == (1, pytest.approx(0.8))
    assert "CANARY" not in result.output


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (error(429, type="insufficient_quota"), "payment_required"),
        (error(429, code="project_spend_limit_exceeded"), "payment_required"),
        (error(400, message="Your credit balance is too low to go on"), "payment_required"),
        (error(200, code=402), "payment_required"),
        (Response(400, [{"error": {"message": "API key not valid."}}]), "authentication"),
        (Response(200, completion("block")), "unsupported_setting"),
    ],
)
def test_credit_a_key_or_missing_logprobs_end_a_run_with_no_retry(server, response, reason):
    server.script = lambda seen: response if seen.number == 2 else Response(200, BLOCK)
    result = run(server, "--max-attempts", 3, "--max-requests", 9)
    assert (result.exit_code, len(server.requests), read()["stop_reason"]) == (3, 2, reason)


@pytest.mark.parametrize(
    ("field", "response", "named", "fix"),
    [
        (
            "logprobs",
            Response(200, completion("block")),
            "`stated`",
            ("--probability-from", "stated"),
        ),
        (
            "logprobs",
            Response(400, [{"error": {"message": 'Unknown name "logprobs"'}}]),
            "`stated`",
            ("--probability-from", "stated"),
        ),
        (
            "max_tokens",
            error(400, code="unsupported_parameter", param="max_tokens"),
            "`token-limit-name` to `max_completion_tokens`",
            ("--token-limit-name", "max_completion_tokens"),
        ),
        (
            "temperature",
            error(400, param="temperature"),
            '{"temperature": null}',
            ("--extra-body", '{"temperature": null}'),
        ),
    ],
)
def test_a_refused_field_names_a_setting_that_works(server, field, response, named, fix):
    good = completion('{"probability": 0.8}') if field == "logprobs" else BLOCK
    server.script = lambda seen: response if field in seen.json else Response(200, good)
    ended = run(server)
    assert (ended.exit_code, len(server.requests)) == (3, 1) and named in ended.stderr
    assert run(server, *fix, output="again.json").exit_code == 0
    limitations = " ".join(read("again.json")["summary"]["limitations"])
    assert ("are stated" in limitations) == (field == "logprobs")


def test_a_limit_on_logprobs_gets_the_advice_that_works(server):
    refusal = Response(400, {"error": {"message": "top_logprobs must be at most 5"}})
    server.script = lambda seen: refusal if seen.json["top_logprobs"] > 5 else Response(200, BLOCK)
    fix = '{"top_logprobs": 5}'
    assert fix in run(server).stderr
    assert run(server, "--extra-body", fix, output="again.json").exit_code == 0


@pytest.mark.parametrize(
    ("complaint", "advice"),
    [
        ("requested sample logprobs of 20, which is greater than max allowed: 10", ": 10}"),
        ("top_logprobs must be between 0 and 5.", ": 5}"),
        ("range of top_logprobs should be [0, 8]", ": 8}"),
        ("top_logprobs: input should be less than or equal to 5", ": 5}"),
        ("logprobs are not supported by gpt-5 or anything newer than gpt-4.1", "`stated`"),
    ],
)
def test_the_limit_on_logprobs_is_read_from_the_complaint(complaint, advice):
    assert advice in chat().refused_setting(complaint).advice


@pytest.mark.parametrize(
    ("tuning", "words", "counted", "is_cut"),
    [
        ({}, 1900, 2048, True),
        ({}, 1900, 2050, True),
        ({}, 1400, 1026, True),
        ({}, 800, 1026, False),
        ({"context_tokens": 4096}, 1900, 2050, True),
        ({"context_tokens": 8192}, 1900, 2050, False),
        ({}, 1900, 2100, False),
        ({}, 3000, 25, True),
        ({}, 400, 512, False),
        ({}, 900, 512, True),
        ({}, 3000, 0, False),
        ({"host": "api.openai.com"}, 1900, 2048, False),
        ({"context_tokens": 8192}, 1900, 2048, False),
        ({"context_tokens": 3000}, 2900, 3000, True),
    ],
)
def test_a_cut_prompt_is_told_from_a_whole_one(tuning, words, counted, is_cut):
    provider = chat(**tuning)
    request = provider.build_request("m", "word " * words, RISK)
    assert provider.was_cut_short(request, counted) == is_cut


@pytest.mark.parametrize(
    ("usage", "written"),
    [
        ({"completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 48}}, 50),
        ({"completion_tokens": 2, "completion_tokens_details": {"reasoning_tokens": 48}}, 50),
        ({"completion_tokens": 2, "total_tokens": 150}, 50),
        ({"completion_tokens": -1}, None),
    ],
)
def test_reasoning_counts_once_wherever_it_is_reported(usage, written):
    body = BLOCK | {"usage": {"prompt_tokens": 100} | usage}
    assert reply_to(chat(), body).output_tokens == written


class TestDollars:
    def test_output_and_a_billed_refusal_are_in_the_cost_and_the_ledger(self, server):
        refusal = Response(200, completion(None, refusal="No.", usage=(200, 10)))
        server.script = lambda seen: refusal if seen.number == 1 else Response(200, BLOCK)
        run(server, *PRICES)
        summary, cost = read()["summary"], (600 + 14 * 1000) / 1e6
        assert summary["reported_output_tokens"] == 14
        assert summary["estimated_known_decision_cost_usd"] == pytest.approx(cost)
        refused = run(server, *PRICES, "--monthly-max-usd", 0.06, output="next.json")
        assert refused.exit_code == 2 and f"{cost} of 0.06 is spent" in refused.stderr

    def test_the_plan_holds_each_requests_token_limit(self, server):
        flags = (*PRICES, "--max-output-tokens", 100)
        plan = json.loads(run(server, *flags, "--format", "json", command="plan").stdout)
        run(server, *flags)
        read_at_most = sum(ceil((len(seen.raw) + 500) * 1.25) for seen in server.requests)
        assert plan["cautious_usd"] == pytest.approx((read_at_most + 3 * 100 * 1000) / 1e6)

    def test_without_the_output_price_the_cost_is_unknown_and_a_cap_is_refused(self, server):
        refused = run(server, *PRICES[:2], "--max-usd", 1)
        assert refused.exit_code == 2 and "Give `output-usd-per-million`" in refused.stderr
        run(server, *PRICES[:2])
        assert read()["summary"]["estimated_known_decision_cost_usd"] is None

    @pytest.mark.parametrize("seed", range(6))
    def test_no_use_of_the_limit_passes_the_cap_also_after_a_resume(self, server, seed):
        rng, billed = random.Random(seed), []

        def script(seen):
            written = rng.choice([1, seen.json["max_tokens"], seen.json["max_tokens"]])
            billed.append(written * 1000 / 1e6)
            body = completion("block", {"block": 1}, usage=(200, written))
            return rng.choice([Response(200, body), Response(200, body | {"usage": None})])

        server.script = script
        flags = ["--input-usd-per-million", 0, *PRICES[2:], "--max-output-tokens", 100]
        flags += ["--max-usd", 0.45, "--concurrency", rng.randint(1, 8)]
        run(server, *flags, cases=15)
        run(server, *flags, "--resume", cases=15)
        assert len(billed) >= 4 and sum(billed) <= 0.45
        assert read()["stop_reason"] == "budget_exhausted"

    def test_a_server_that_ignores_the_limit_ends_a_capped_run(self, server):
        server.script = lambda _: Response(200, completion("block", {"block": 1}, usage=(200, 17)))
        ended = run(server, *PRICES, "--max-usd", 1)
        assert (ended.exit_code, len(server.requests)) == (3, 1)
        assert "token-limit-name" in ended.stderr
        assert run(server, *PRICES, output="uncapped.json").exit_code == 0


class TestSettings:
    @pytest.mark.parametrize(
        "extra",
        [
            '{"max_completion_tokens": 9999}',
            '{"max_tokens": null}',
            '{"n": 5}',
            '{"model": "CANARY"}',
            '{"service_tier": "priority"}',
            '{"web_search_options": {}}',
            '{"plugins": [{"id": "web"}]}',
            '{"sk-CANARY": 1}',
            '{"seed": NaN}',
            "CANARY",
        ],
    )
    def test_extra_fields_cannot_lift_the_worst_case(self, server, extra):
        result = run(server, *PRICES, "--max-usd", 1, "--extra-body", extra)
        assert (result.exit_code, server.requests) == (2, [])
        assert "extra-body" in result.stderr and "CANARY" not in result.output

    def test_extra_fields_are_sent_and_frozen_and_never_stored_or_shown(self, server, scratch):
        cases = [make_case("a", "block"), make_case("b", "block", split="heldout", text="Other.")]
        extra = ("--extra-body", '{"seed": 1, "token": "SECRET"}')
        shown = run(server, *extra, cases=cases).output
        assert server.requests[0].json["token"] == "SECRET"

        frozen = {"cases": cases, "split": "heldout", "output": "heldout.json"}
        for name, changed in {
            "extra_body_sha256": ("--extra-body", '{"token": "SECRET"}'),
            "probability_from": ("--probability-from", "stated"),
            "max_output_tokens": ("--max-output-tokens", 9),
            "token_limit_name": ("--token-limit-name", "max_completion_tokens"),
            "reasoning_effort": ("--reasoning-effort", "none"),
            "context_tokens": ("--context-tokens", 9000),
            "output_usd_per_million": PRICES[2:],
        }.items():
            refused = run(server, *extra, "--freeze-from", "report.json", *changed, **frozen)
            assert refused.exit_code == 2 and f"{name}: was" in refused.stderr
            shown += refused.output
        respelt = ("--extra-body", '{"token":"SECRET","seed":1}', "--freeze-from", "report.json")
        assert run(server, *respelt, **frozen).exit_code == 0

        files = {path: path.read_text() for path in scratch.rglob("*") if path.is_file()}
        assert "SECRET" not in shown + "".join(files.values())
        ledger = "".join(text for path, text in files.items() if ".system1" in path.parts)
        assert "label_mass" in ledger and "CANARY" not in ledger

    @pytest.mark.parametrize("line", ["extra_body = '{}'", "max_output_tokens = 9"])
    def test_the_settings_file_cannot_direct_money(self, server, line):
        Path("system1.toml").write_text(line)
        assert "cannot be set here" in run(server).stderr

    def test_another_provider_refuses_a_chat_setting(self, server):
        result = run(server, "--provider", "systemone", "--reasoning-effort", "low")
        assert result.exit_code == 2 and "reasoning-effort: is for a chat model" in result.stderr

    def test_loopback_needs_no_key_and_a_hosted_server_does(self, server):
        assert run(server, key=None).exit_code == 0
        assert {(s.path, s.headers.get("authorization")) for s in server.requests} == {
            ("/v1/chat/completions", None)
        }
        assert all(map(chat().needs_key, ["api.openai.com", "r.openai.azure.com"]))

    def test_stored_answers_are_reused_with_their_label_mass(self, server):
        run(server)
        again = run(server, "--reuse", "report.json", "--max-requests", 0, output="again.json")
        assert (again.exit_code, len(server.requests)) == (0, 3)
        assert read("again.json")["records"][0]["label_mass"] == pytest.approx(0.8)


class TestPassingThrough:
    ASKED = {"model": "theirs", "messages": [{"role": "user", "content": "Hi"}]}  # noqa: RUF012

    @pytest.mark.parametrize(("given", "limit"), [({}, 1024), ({"max_completion_tokens": 7}, 7)])
    def test_a_subjects_request_gets_our_model_and_a_limit(self, given, limit):
        body = chat().pass_through("ours", self.ASKED | given | {"n": 1, "stream": False})
        assert json.loads(body) == self.ASKED | {"model": "ours", "max_tokens": limit}
        assert chat().most_output_tokens(body) == limit <= chat().most_output_tokens(None)
        assert chat().read_reply(200, json.dumps(completion("Hello")).encode(), []).answers == {}

    @pytest.mark.parametrize(
        "given",
        [
            {"n": 2},
            {"stream": True},
            {"max_tokens": 1025},
            {"max_tokens": -1},
            {"tools": [{"type": "web_search"}]},
            {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]},
        ],
    )
    def test_one_with_an_unknown_worst_case_is_refused(self, given):
        with pytest.raises(ValueError, match=r"Leave it out|Raise"):
            chat(capped=True).pass_through("ours", self.ASKED | given)


def test_the_advice_on_a_long_decision_can_be_followed(server):
    usage = {"usage": {"input_tokens": 10, "output_tokens": 600}}
    server.script = lambda _: Response(200, decision(PREDICATE) | usage)
    flags = [*LUNA, "--max-usd", 1, "--output-usd-per-million", 1]
    cases = numbered_cases(2, labels=["block"])
    stopped = run(server, *flags, cases=cases)
    assert (stopped.exit_code, len(server.requests)) == (3, 1)
    assert "max-output-tokens" in stopped.output
    raised = run(server, *flags, "--max-output-tokens", 600, cases=cases, output="raised.json")
    assert (raised.exit_code, server.requests[1].raw) == (0, server.requests[0].raw)


def test_the_decision_api_answers_both_tasks_at_its_own_price(server):
    def script(seen):
        is_screen = seen.json["questions"][0]["type"] == "predicate"
        answer = PREDICATE if is_screen else choice("fast", fast=0.9, powerful=0.1)
        return Response(200, decision(answer))

    server.script = script
    cases = numbered_cases(2, labels=["block", "fast"])
    result = run(server, *LUNA, "--max-usd", 1, cases=cases)
    assert (result.exit_code, server.requests[0].path) == (0, "/v1/decisions")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert {r["predicted"]: r["probability"] for r in read()["records"]} == {
        "block": 0.75,
        "fast": 0.1,
    }
    assert read()["summary"]["estimated_known_decision_cost_usd"] == pytest.approx(400 * 0.1 / 1e6)


@pytest.mark.parametrize(
    ("question", "answers", "kind"),
    [
        (RISK, [{"type": "refusal", "name": "risk"}], "refusal"),
        (RISK, [], "invalid_response"),
        (RISK, [PREDICATE | {"probability": 1.2}], "invalid_response"),
        (RISK, [PREDICATE | {"name": "other"}], "invalid_response"),
        (ROUTE, [PREDICATE | {"name": None}], "invalid_response"),
        (ROUTE, [choice("fast", fast=0.1, powerful=0.9)], "invalid_response"),
        (ROUTE, [choice("fast", fast=0.9, slow=0.1)], "invalid_response"),
    ],
)
def test_a_decision_that_is_no_answer_is_not_taken_for_one(question, answers, kind):
    reply = reply_to(DECISIONS, decision(*answers), question)
    assert (reply.answers, reply.error_kind) == (None, kind)


def test_no_spoilt_reply_raises_or_gives_a_probability_out_of_range():
    rng = random.Random(0)
    odd = [None, True, -1, 10**400, 1e308, float("nan"), exp(1), "", "x", [], [None], {}, {"a": []}]

    def spoilt(value):
        if rng.random() < 0.06:
            return rng.choice(odd)
        if isinstance(value, dict):
            return {name: spoilt(part) for name, part in value.items()}
        return [*map(spoilt, value)] if isinstance(value, list) else value

    failure = {"error": {"code": 429, "type": "t", "param": "p", "message": "m", "metadata": {}}}
    samples = [
        (chat(), BLOCK, RISK),
        (chat(), failure, RISK),
        (chat(probability_from="stated"), completion("0.5"), ROUTE),
        (DECISIONS, decision(choice("fast", fast=0.9, powerful=0.1)), ROUTE),
    ]
    for provider, body, question in samples * 400:
        reply = reply_to(provider, spoilt(body), question, rng.choice([200, 200, 400]))
        for answer in (reply.answers or {}).values():
            assert all(
                0 <= p <= 1 for p in [*answer.probabilities.values(), answer.label_mass or 0]
            )
