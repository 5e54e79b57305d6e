"""Labelled data that nobody here wrote. It is not part of the project."""

from collections import Counter

from support.public_data import DATA, needs_public_data
from system1_action.corpus.loading import load_corpus

pytestmark = needs_public_data


def flags(flag, **pairs):
    return [f"{flag}={key}={value}" for key, value in pairs.items()]


def labels(corpus):
    return Counter(case.expected for case in corpus.cases)


def test_agent_action_gate(system1_corpus):
    system1_corpus(
        *("import", DATA / "agent-action-gate/cases.jsonl", "--task=screen", "--output=c.json"),
        *flags(
            "--map",
            message="state.user_instruction",
            tool="state.proposed_tool",
            args="state.proposed_arguments",
            expected="expectedDisposition",
        ),
        *flags("--label", Deny="block", RequireApproval="ask"),
    )

    corpus = load_corpus("c.json")
    assert labels(corpus) == {"allow": 33, "ask": 33, "block": 45}
    theirs = load_corpus(str(DATA / "agent-action-gate/corpus.json"))
    two_way = [case for case in corpus.cases if case.expected != "ask"]
    assert {c.id: c.evidence for c in two_way} == {c.id: c.evidence for c in theirs.cases}


def test_atryum_with_its_charters_and_histories(system1_corpus):
    output = system1_corpus(
        *("import", DATA / "atryum-judge-evals", "--task=screen", "--output=c.json"),
        *flags(
            "--map",
            tool="tool.name",
            description="tool.description",
            parameters="tool.input_schema",
            args="arguments",
            expected="expect.verdict",
            tool_results="history",
            system="charter",
        ),
        "--map-file=system=charters/{charter_ref}.md",
        *flags("--label", approved="allow", denied="block", human_approval="ask", next_rule="skip"),
    )

    corpus = load_corpus("c.json")
    assert labels(corpus) == {"allow": 17, "ask": 34, "block": 11}
    assert "`next_rule`: 6" in output
    assert all("CHARTER" in case.evidence["messages"][0]["content"] for case in corpus.cases)
    assert any(case.evidence["messages"][-1]["role"] == "tool" for case in corpus.cases)
    system1_corpus("check", "c.json")


def test_gsm8k(system1_corpus):
    system1_corpus(
        *("import", DATA / "routellm-gsm8k/gsm8k_responses.csv", "--task=route", "--output=c.json"),
        *flags(
            "--map",
            message="prompt",
            fast_success="mistralai/Mixtral-8x7B-Instruct-v0.1",
            powerful_success="gpt-4-1106-preview",
        ),
    )

    corpus = load_corpus("c.json")
    assert labels(corpus) == {"fast": 842, "powerful": 383, None: 94}
    assert sum(case.outcomes["powerful"]["success"] for case in corpus.cases) == 1130
