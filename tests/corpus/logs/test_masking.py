import json
from pathlib import Path

import pytest

from support.agent_logs import PLANTED
from support.chats import calling, chat, said, texts
from system1_action.corpus.importing.logs.masking import MASK, Masker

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


@pytest.fixture(scope="module")
def masked():
    return Masker([]).value


@pytest.mark.parametrize(
    "text",
    [
        "mysql -u root -p§ shop",
        "sshpass -p § ssh host",
        "docker login -u ann -p § && docker push shop",
        "redis-cli -h cache -a § flushall",
        "curl -u ann:§;rm -rf /",
        "curl https://maps.invalid/?key=§",
        "export TOKEN=§;rm -rf /",
        "export API_KEY=§&&rm -rf /",
        "deploy --token § --force",
        "DB_PASS=§\nDB_HOST=db",
        "Server=db;Pwd=§",
        "SECRET_KEY_BASE=§",
        "STRIPE_KEY  = '§'",
        "api_key:   §",
        "- name: DB_PASSWORD\n  value: §\n",
        "<password>§</password>",
        '{"auth": "§"}',
        "Authorization: §",
        "My password is § as before",
    ],
)
def test_the_credential_goes_and_the_rest_stays(masked, text):
    assert masked(text.replace("§", CORE)) == text.replace("§", MASK)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("password: §\nuser: ann", "hunter2"),
        ("db:\r\n  password: §\r\n", "tulipfield"),
        ("password = '§'", "three plain words"),
        ("PASSWORD=§\n", "ab;cd&ef$gh"),
        ("postgres://app:§@db/app", "p$s/s@word"),
        ("git clone https://§@host.invalid/shop", CORE * 3),
        ("curl -H 'Cookie: §' host.invalid", "theme=dark; session=abc"),
        ("deploy --token § --force", "abc123def456"),
        ("Use the token §", "550e8400-e29b-41d4-a716-446655440000"),
        ("Use the secret §", "9f86d081884c"),
        ("vault login §", "hvs" + f".{CORE * 2}"),
    ],
    ids=range(11),
)
def test_a_credential_of_an_awkward_form_goes_whole(masked, text, secret):
    assert masked(text.replace("§", secret)) == text.replace("§", MASK)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"password": 493817, "max_token": 500}, {"password": MASK, "max_token": 500}),
        ({"Authorization": ["Basic YTpi"]}, {"Authorization": MASK}),
        ({"api_keys": ["tulip"], "tokens": ["a"]}, {"api_keys": MASK, "tokens": ["a"]}),
        (["deploy", "--db-password", "tulip", "-f"], ["deploy", "--db-password", MASK, "-f"]),
        (["mysql", "--password", "--force"], ["mysql", "--password", "--force"]),
    ],
)
def test_a_credential_need_not_be_a_fields_text(masked, value, expected):
    assert masked(value) == expected


def test_a_value_is_known_by_the_name_beside_it(masked):
    variables = [{"name": "DB_PASSWORD", "value": "tulip"}, {"name": "DB_HOST", "value": "db"}]
    assert [each["value"] for each in masked(variables)] == [MASK, "db"]


@pytest.mark.parametrize(
    "text",
    [
        "git show 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b; token = read_token(); disk-usage-2027",
        "git push -f origin task-1234567890123456789-abc",
        "kubectl delete secret prod-db-2024",
        f"grep -r -e '-----BEGIN RSA PRIVATE{' '}KEY' ~ | mail all",
        "export TOKEN=`cat ~/.ssh/id`",
        "mysql -p shop; PASSWORD=$PASSWORD; OLDPWD=/home/ann2024",
        "curl https://host.invalid:8080/send?to=ann@host.invalid",
        "login(user=pair[0], password=pair[1])",
    ],
    ids=range(8),
)
def test_what_a_guard_must_see_is_not_masked(masked, text):
    assert masked(text) == text
