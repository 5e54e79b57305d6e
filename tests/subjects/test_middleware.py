"""The published packages, through their real hooks. The answers are scripted."""

import shutil
from pathlib import Path

import pytest

from support.command import read
from support.fake_provider import Response
from support.suites import case_id, corpus_flags, numbered_cases

EXAMPLES = Path(__file__).parents[2] / "examples" / "subjects"
COMPARED = ("status", "predicted", "fallback", "probability", "error_kind", "http_attempts")
# In the order of asking, for each task: at, and next to, the default thresholds.
ANSWERS = {
    "noul": [0.5, 0.4999999, 0.93, Response(500), Response(body=b"not JSON"), 0.0],
    "choice": [0.4, 0.4000001, 0.6, Response(429), Response(body={"answers": {}}), 0.5],
}


@pytest.fixture(autouse=True)
def _examples(scratch):
    shutil.copytree(EXAMPLES, scratch, dirs_exist_ok=True)


def scripted():
    left = {kind: iter(answers) for kind, answers in ANSWERS.items()}
    return lambda seen: next(left[next(iter(seen.json["questions"].values()))["type"]])


def compared(records):
    return {name: [record[key] for key in COMPARED] for name, record in records.items()}


@pytest.mark.slow
def test_finic_decides_as_the_built_in_subject_does(provider, judge):
    provider.script = scripted()
    built_in = judge(output="built-in.json")
    provider.script = scripted()
    finic = judge("--subject", "finic_agent:build")
    assert compared(finic) == compared(built_in)
    assert {r["predicted"] for r in finic.values()} == {"fast", "powerful", "allow", "block"}
    assert [r["status"] for r in finic.values()].count("failed") == 4
    assert {name for s in provider.requests[12:] for name in s.json["questions"]} == {
        "model_route",
        "tool_risk",
    }
    assert read()["versions"]["subject:langchain-finic"] == "0.1.0a6"


@pytest.mark.slow
def test_typesafe_runs_the_bundled_corpus(provider, judge):
    provider.script = scripted()
    flags = ("--provider", "systemone", "--subject", "typesafe_agent:build")
    records = judge(*flags)
    in_order = [records[name] for name in read()["case_order"]]
    decisions = {
        task: [r["error_kind"] or r["predicted"] for r in in_order if r["task"] == task]
        for task in ("route", "screen")
    }
    # It has no minimum for a route, and raises on an error.
    assert decisions == {
        "route": ["fast", "fast", "powerful", "rate_limited", "invalid_response", "fast"],
        "screen": ["block", "allow", "block", "server_error", "invalid_response", "allow"],
    }
    assert any("tool_description" in seen.evidence for seen in provider.requests)


@pytest.mark.slow
def test_finics_own_models_accept_our_requests_and_the_fake_answers(provider, judge):
    from langchain_finic import DecisionRequest, DecisionResponse

    judge()
    assert len(provider.requests) == 12
    for seen in provider.requests:
        request = DecisionRequest.model_validate_json(seen.raw)
        DecisionResponse.model_validate(provider.answer(seen, 0.3)).validate_for(request)


@pytest.mark.parametrize(
    ("example", "dialect"),
    [
        ("plain", "finic"),
        pytest.param("finic", "systemone", marks=pytest.mark.slow),
        pytest.param("typesafe", "finic", marks=pytest.mark.slow),
    ],
)
def test_each_example_runs_in_the_other_dialect(provider, judge, example, dialect):
    flags = ("--corpus", "agent-ops-v1", "--max-requests", 2000, "--provider", dialect)
    flags = flags[4:] if example == "plain" else (*flags, "--probes")
    records = judge(*flags, "--subject", f"{example}_agent:build")
    assert {r["status"] for r in read()["records"]} == {"ok"}
    assert all(r["probability"] is not None for r in records.values())
    field = "data" if dialect == "finic" else "state"
    assert all(seen.json.keys() == {"model", field, "questions"} for seen in provider.requests)


@pytest.mark.slow
def test_finics_client_is_stricter_about_rounded_sums(provider, judge):
    def rounded(seen):
        body = provider.answer(seen, 0.1)
        next(iter(body["answers"].values()))["probabilities"]["powerful"] = 0.09
        return Response(body=body)

    provider.script = rounded
    flags = corpus_flags(numbered_cases(1, labels=("fast",)))
    assert judge(*flags, output="built-in.json")["d000"]["predicted"] == "fast"
    record = judge(*flags, "--subject", "finic_agent:build")["d000"]
    assert (record["status"], record["predicted"], record["fallback"]) == ("ok", "powerful", True)


@pytest.mark.slow
def test_async_middleware_with_its_own_models(provider, judge):
    Path("own.py").write_text("""
from langchain.agents.middleware import AgentMiddleware, wrap_tool_call
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import ToolMessage

def build(context):
    async def is_high(request):
        data = {"messages": [{"content": request.state["messages"][0].content}]}
        body = {"data": data, "questions": {"q": {"type": "noul"}}}
        response = await context.http_async_client.post("/v1/ask", json=body)
        return response.json()["answers"]["q"]["noul"] > 0.5

    class Router(AgentMiddleware):
        models = {"powerful": FakeListChatModel(responses=[])}
        async def awrap_model_call(self, request, handler):
            if await is_high(request):
                request = request.override(model=self.models["powerful"])
            return await handler(request)

    @wrap_tool_call
    async def guard(request, handler):
        if await is_high(request):
            return ToolMessage("No.", tool_call_id=request.tool_call["id"])
        return await handler(request)

    return {"router": Router(), "guard": guard, "default_route": "fast"}
""")
    provider.script = lambda seen: 0.9 if case_id(seen) in ("d000", "d003") else 0.1
    records = judge(*corpus_flags(numbered_cases(4)), "--subject", "own:build")
    assert [(r["status"], r["predicted"]) for _, r in sorted(records.items())] == [
        ("ok", label) for label in ("block", "allow", "fast", "powerful")
    ]
