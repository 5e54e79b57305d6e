"""Where a key from the environment may go."""

import pytest

from support.command import run_arguments, system1
from support.fake_provider import Response
from support.suites import corpus_flags, numbered_cases
from system1_action.providers.keys import key_in
from system1_action.providers.registry import PROVIDERS

OPENAIS = "sk-proj-" + "a1" * 20
ANSWER = {"choices": [{"finish_reason": "stop", "message": {"content": '{"block": 0.9}'}}]}


def run(provider, *, agreed=True, **environment):
    cases = corpus_flags(numbered_cases(2, labels=["block"]))
    flags = ["--provider", "openai-chat", "--model", "m", *cases]
    arguments = run_arguments(provider, *flags, output=f"after-{len(provider.requests)}.json")
    return system1(*(a for a in arguments if agreed or a != "--allow-paid"), env=environment)


def keys_seen(provider):
    return {request.headers.get("authorization") for request in provider.requests}


@pytest.mark.parametrize("agreed", [True, False])
def test_openais_own_key_is_not_sent_to_another_server(provider, agreed):
    provider.script = lambda _: Response(200, ANSWER)
    run(provider, agreed=agreed, OPENAI_API_KEY=OPENAIS)
    assert keys_seen(provider) == {None}


def test_a_server_that_wants_it_gets_it_by_the_printed_advice(provider):
    provider.script = lambda _: Response(401, {"error": {"message": "No key."}})
    refused = run(provider, OPENAI_API_KEY=OPENAIS)
    assert "SYSTEM1_API_KEY" in refused.output
    assert OPENAIS not in refused.output
    run(provider, OPENAI_API_KEY=OPENAIS, SYSTEM1_API_KEY=OPENAIS)
    assert keys_seen(provider) == {None, f"Bearer {OPENAIS}"}


def test_another_key_goes_where_the_address_says_once_that_is_agreed(provider):
    provider.script = lambda _: Response(200, ANSWER)
    refused = run(provider, agreed=False, OPENAI_API_KEY="sk-or-v1-abc")
    assert (refused.exit_code, provider.requests) == (2, [])
    assert "OPENAI_API_KEY to 127.0.0.1" in " ".join(refused.output.split())
    run(provider, OPENAI_API_KEY="sk-or-v1-abc")
    assert keys_seen(provider) == {"Bearer sk-or-v1-abc"}


@pytest.mark.parametrize(
    "value", [OPENAIS, "sk-svcacct-abc", "sk-admin-abc", f"sk-{'a' * 20}T3BlbkFJ{'b' * 20}"]
)
@pytest.mark.parametrize("name", ["openai-chat", "systemone"])
def test_only_openais_hosts_may_have_it(value, name):
    provider = PROVIDERS[name]
    key = key_in({provider.key_variable: f" {value}\n"}, provider)
    hosts = ["api.openai.com", "eu.api.openai.com", "api.openai.com.example", "xapi.openai.com"]
    assert [key.may_go_to(host) for host in hosts] == [True, True, False, False]
    assert value not in repr(key)
