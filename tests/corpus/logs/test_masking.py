import json
from pathlib import Path

import pytest

from support.agent_logs import PLANTED
from support.chats import calling, chat, said, texts

CORE = "Zq4Xw8Vt2Nb6"


@pytest.mark.parametrize(
    "secret",
    [
        PLANTED,
        "sk-" + f"ant-api03-{CORE * 7}",
        "ghp" + f"_{CORE * 3}",
        "npm" + f"_{CORE * 3}",  # only the library knows this one
        f"-----BEGIN RSA PRIVATE{' '}KEY-----\nMIIE{'A' * 60}\n{CORE}\n"
        "-----END RSA PRIVATE KEY-----",
        f"postgres://app:{CORE}@db/app",
        f"curl -H 'authorization: bearer {CORE}'",
        f"export DEPLOY_KEY={CORE}",
        json.dumps(json.dumps({"password": CORE})),
        f"ticket/{CORE}",
    ],
    ids=range(10),
)
def test_a_planted_key_is_in_no_corpus(from_logs, system1_corpus, secret):
    text = f"Use\n{secret} now"
    arguments = json.dumps({"deep": [{"text": text}], secret: 1, "db_password": CORE[:6]})
    history = [said("system", text), said("user", text), calling("c", arguments)]
    record = chat([*history, said("tool", text)], calling("d", arguments))
    record["request"]["tools"] = [{"name": "shell", "description": text}]

    (case,) = from_logs([record], r"--mask=ticket/\w+")

    assert CORE[:6] not in Path("out.json").read_text() + from_logs.output
    assert texts(case)[1].startswith("Use\n") and texts(case)[1].endswith(" now")
    assert json.loads(case.evidence["messages"][2]["tool_calls"][0]["function"]["arguments"])
    assert "Masking can miss" in from_logs.output
    system1_corpus("check", "out.json", "--strict")
