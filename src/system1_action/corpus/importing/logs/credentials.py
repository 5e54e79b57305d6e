"""Where credentials stand in commands, settings files and addresses.

This casts a wider net than `corpus check`. But a guard judges the masked call, so a match covers
the credential alone, and never the command after it.
"""

import re
from typing import Any

from system1_action.corpus.secrets import KNOWN_FORMATS

_PASSWORD = r"pass(?:word|wd|phrase)"
_NAME = rf"(?:{_PASSWORD}|secret|token|(?:api|access|account|private|secret)[_-]?key)"
_LOOSE_NAME = rf"(?:{_NAME}|credentials?|auth(?:orization)?|[_?&-](?:key|pass|pwd|signature))"
_QUOTE = r"\\{0,7}[\"']"  # also inside JSON that is inside JSON
_IS = rf"(?:{_QUOTE})?[ \t]{{0,20}}[:=][ \t]{{0,20}}"
# One character of a word in a shell. A password may hold `;`, so that ends it before a command.
_CHARACTER = r"(?:(?!(?:;|&&|\|\|?)(?:[\w./-]{1,40} |\s|\Z))[^\s\\\"'`])"
_LITERAL = r"(?![$<{]|\*\*)"  # and no variable or placeholder
_WORD = rf"{_LITERAL}{_CHARACTER}+"
_OPAQUE = (
    rf"{_LITERAL}(?=[^\s\"']{{0,60}}\d)(?=[^\s\"']{{0,60}}[A-Za-z])"
    r"(?:(?!&&[a-z]{1,20} )[\w+/=.!@#%^&*$-]){10,}"
)
# As in `kubectl delete secret prod-db-2024`.
_FILE_OR_RESOURCE = r"(?:\.{0,2}/[a-z]|[a-z]{2,40}\d{0,4}[-./])[a-z\d_./-]{0,200}(?![^\s\"';])"
# For names such as `sort_key`, whose value is seldom a secret.
_RANDOM = (
    r"(?![/.])(?=[\w+/=-]{0,60}?(?:[a-z][A-Z]\d|\d[A-Z][a-z\d]|[A-Za-z\d]{20}|-[\da-f]{12}))"
    rf"{_OPAQUE}"
)
_ARGUMENTS = r"\b[^\n|;]{0,500}?\s"
_VALUE = rf"(?:{_QUOTE})?({_WORD})"

# Each pattern runs only on text that holds one of its hints, and its last group is the secret.
# Every repeat is bounded or ends the match, so that the search stays linear in the text.
_RULES = {
    "": KNOWN_FORMATS.values(),  # each begins with a literal, which is as quick as a hint
    "private key": [
        # With a body, perhaps after line numbers. A search for the heading has none.
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?=(?s:.{0,200}?)[A-Za-z\d+/]{20})"
        r"(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z)"
    ],
    "k_live_ k_test_ whsec_ gsk_ xai- pplx- lsv2_ ya29. xapp- dop_v1_ shpat_ hvs. age-secret": [
        r"(?:[rs]k_(?:live|test)_|whsec_|gsk_|xai-|pplx-|lsv2_|ya29\.|xapp-|dop_v1_|shpat_|hvs\."
        r"|AGE-SECRET-KEY-)(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z\d]{16})[\w-]{20,}"
    ],
    "sk-": [r"(?<!ta|di|ri|ma|de)sk-(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z\d]{16})[\w-]{20,}"],
    "hooks": [r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"],
    ":aa": [r"\d{8}:(AA[\w-]{30,})"],  # Telegram
    "://": [
        rf"://[^\s/:@]{{0,100}}:(?!\d{{1,5}}[/?]){_LITERAL}([^\s\"']{{3,200}}?)@(?![^\s/@]{{0,100}}@)",
        r"://([\w-]{20,200})@",
    ],
    "bearer authorization": [
        rf"(?i:bearer|authorization\W{{1,6}}(?:basic|token)) +({_OPAQUE}|[\w+/=]{{16,}})"
    ],
    "cookie:": [r"(?i:cookie): ?([\w.-]{1,100}=[^\n\\\"']+)"],
    "pass pwd secret token key credential auth signature": [
        rf"(?i:{_LOOSE_NAME}(?:[_-](?:base|data|value))?){_IS}(?:{_QUOTE})?({_RANDOM})",
    ],
    "pass secret token key": [
        rf"(?i:{_NAME}){_IS}(?:{_QUOTE})?({_OPAQUE})",
        rf"(?i:{_NAME}){_IS}{_QUOTE}({_LITERAL}[^\s\\\"']{{4,200}}){_QUOTE}",
        rf"(?i:{_NAME})(?:{_QUOTE})?(?: | is |>)(?:{_QUOTE})?(?!{_FILE_OR_RESOURCE})({_OPAQUE})",
        rf"(?i:[_-]{_NAME}|(?:api|access|secret)[_-]?key) (?:{_QUOTE})?({_OPAQUE})",
        rf"(?:_KEY|TOKEN|SECRET|PASSWORD|_PASS|--password|--token)=[\"']?(?=\S{{4}})({_WORD})",
        # As Kubernetes lists the environment.
        rf"(?:_KEY|TOKEN|SECRET|PASSWORD)[\"']?,?\s{{1,40}}[\"']?value{_IS}{_VALUE}",
    ],
    "pass": [
        rf"(?i:{_PASSWORD}){_IS}{_QUOTE}({_LITERAL}[^\s\\\"'][^\n\\\"']{{3,200}}){_QUOTE}",
        rf"(?i:{_PASSWORD})(?:{_IS}| | is |>)(?![/.])(?=[^\s\"'<(\[]{{0,60}}\d)({_LITERAL}"
        rf"(?:(?!</){_CHARACTER}){{6,}})",
        # Letters alone, as a settings file has them. The name of a type is no password.
        rf"(?im:{_PASSWORD}: (?!string|secretstr|required)([a-z]{{6,200}})\r?$)",
    ],
    "pwd=": [rf"(?:_PWD|[; ]Pwd)=(?!/){_VALUE}"],
    "curl": [rf"\bcurl{_ARGUMENTS}(?:-u ?|--user[ =])(?:{_QUOTE})?[^\s:]{{0,200}}:({_WORD})"],
    "mysql mariadb": [rf"\b(?:mysql|mariadb)\w{{0,10}}{_ARGUMENTS}-p{_VALUE}"],
    "sshpass": [rf"\bsshpass -p ?{_VALUE}"],
    "login": [rf"\b(?:docker|podman|az) login{_ARGUMENTS}-p {_VALUE}"],
    "redis-cli": [rf"\bredis-cli{_ARGUMENTS}-a {_VALUE}"],
}
_COMPILED = [
    (hints.split() or [""], [re.compile(pattern, re.ASCII) for pattern in patterns])
    for hints, patterns in _RULES.items()
]
_NAME_OF_A_SECRET = re.compile(rf"(?:{_NAME}|authorization|cookie)$", re.IGNORECASE)
_NAME_OF_SECRETS = re.compile(rf"(?:{_PASSWORD}|(?:api|access)[_-]?(?:key|token))s$", re.IGNORECASE)
_NAME_OF_A_PASSWORD = re.compile(rf"{_PASSWORD}$", re.IGNORECASE)
_SECRET_OPTION = re.compile(rf"--[\w-]{{0,40}}?{_NAME}", re.IGNORECASE)


def secret_spans(text: str) -> list[tuple[int, int]]:
    lowered = text.lower()
    return [
        match.span(pattern.groups)
        for hints, patterns in _COMPILED
        if any(hint in lowered for hint in hints)
        for pattern in patterns
        for match in pattern.finditer(text)
    ]


def holds_secret(fields: dict[str, Any], key: str) -> bool:
    """By the field's name, or in `{"name": ..., "value": ...}` by the name beside it."""
    name = str(fields.get("name") or fields.get("key")) if key == "value" else key
    value = fields[key]
    if type(value) is int:  # One named `token` is more often a count.
        return bool(_NAME_OF_A_PASSWORD.search(name))
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return bool(_NAME_OF_A_SECRET.search(name) or _NAME_OF_SECRETS.search(name))
    return bool(value and isinstance(value, str) and _NAME_OF_A_SECRET.search(name))


def is_secret_argument(before: Any, word: Any) -> bool:
    """In a command given as a list, such as `["deploy", "--token", "..."]`."""
    is_after_option = isinstance(before, str) and _SECRET_OPTION.fullmatch(before)
    return bool(is_after_option and isinstance(word, str) and word[:1] not in "-$")
