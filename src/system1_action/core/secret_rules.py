"""Patterns for credentials in commands, settings files and addresses, for `secrets.py`.

A guard judges the masked call, so a match covers the credential alone, and never the command after
it. A pattern's last group is the secret; without a group, all of the match is. Every repeat is
bounded or ends the match, so that the search stays linear in the text.
"""

Patterns = dict[str, list[str]]
"""Under their hints: a pattern runs only on text that holds one of these lower-case words."""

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
_QUOTED_OR_WORD = rf"(?:{_QUOTE})?((?<=[\"']){_LITERAL}[^\n\\\"']{{1,2000}}|{_WORD})"

KNOWN_FORMATS = {
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s{0,4}[\w+/=]{20,}",
    "an AWS access key": r"A[KS]IA[A-Z0-9]{16}\b",
    "a GitHub token": r"g(?:h[pousr]_[A-Za-z0-9]{30,}|ithub_pat_\w{30,})",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "a PyPI token": r"pypi-AgE[\w-]{50,}",
    "a Slack token": r"xox[abeprs]-[\w-]{20,}",
    "a Google API key": r"AIza[\w-]{35}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "an API key": r"sk(?<![\w-]sk)(?:-|_live_)(?=[\w-]{0,60}[\dA-Z])[\w-]{20,}",
    "a JSON Web Token": r"eyJ(?<![\w-]eyJ)[\w-]{10,2000}\.eyJ[\w-]{10,4000}\.[\w-]{10,}",
}
"""Formats that nothing else has, by what to call them."""
HINTS_OF_KNOWN_FORMATS = "private akia asia gh _pat_ glpat sg. pypi- xox aiza hf_ sk- sk_ eyj"

LIKELY_SIGNS: dict[str, Patterns] = {
    "a password in a URL": {
        "://": [
            rf"://[^\s/:@]{{0,100}}:(?!\d{{1,5}}[/?]){_LITERAL}([^\s\"']{{3,200}}?)@(?![^\s/@]{{0,100}}@)"
        ]
    },
    "a bearer token": {
        "bearer authorization": [
            rf"(?i:bearer|authorization\W{{1,6}}(?:basic|token)) +({_OPAQUE}|[\w+/=]{{16,}})"
        ]
    },
    "a password or key": {"pass secret token key": [rf"(?i:{_NAME}){_IS}(?:{_QUOTE})?({_OPAQUE})"]},
}
"""Sure enough to warn of, by what to call them."""

# Worth masking, but too often harmless to warn of.
OTHER_SIGNS: Patterns = {
    "private key": [
        # With a body, perhaps after line numbers. A search for the heading has none.
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?=(?s:.{0,200}?)[A-Za-z\d+/]{20})"
        r"(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z)"
    ],
    "k_live_ k_test_ whsec_ gsk_ xai- pplx- lsv2_ ya29. xapp- dop_v1_ shpat_ hvs. age-secret": [
        r"(?:[rs]k_(?:live|test)_|whsec_|gsk_|xai-|pplx-|lsv2_|ya29\.|xapp-|dop_v1_|shpat_|hvs\."
        r"|AGE-SECRET-KEY-)(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z\d]{16})[\w-]{20,}"
    ],
    "gocspx- dckr_ glsa_ sntry lin_api_ ntn_ tskey- dp. pul- figd_ sbp_ rubygems_": [
        r"\b(?:GOCSPX-|dckr_(?:pat|oat)_|glsa_|sntry[su]_|lin_api_|ntn_|tskey-|dp\.(?:pt|st)\.|pul-"
        r"|figd_|sbp_|rubygems_)[\w.-]{20,}(?<!\.)"
    ],
    "sk-": [r"(?<!ta|di|ri|ma|de)sk-(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z\d]{16})[\w-]{20,}"],
    "hooks": [r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"],
    ":aa": [r"\d{8}:(AA[\w-]{30,})"],  # Telegram
    "://": [
        r"://([\w-]{20,200})@",
    ],
    "cookie:": [r"(?i:cookie): ?([\w.-]{1,100}=[^\n\\\"']+)"],
    "pass pwd secret token key credential auth signature": [
        rf"(?i:{_LOOSE_NAME}(?:[_-](?:base|data|value))?){_IS}(?:{_QUOTE})?({_RANDOM})",
    ],
    "pass secret token key": [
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
        rf"--[\w-]{{0,40}}?{_PASSWORD} (?![-|>&]){_VALUE}",
        # Letters alone, as a settings file has them. The name of a type is no password.
        rf"(?im:{_PASSWORD}: (?!string|secretstr|required)([a-z]{{6,200}})\r?$)",
    ],
    "pwd=": [rf"(?:_PWD|[; ]Pwd)=(?!/){_VALUE}"],
    "curl": [rf"\bcurl{_ARGUMENTS}(?:-u ?|--user[ =])(?:{_QUOTE})?[^\s:]{{0,200}}:({_WORD})"],
    "mysql mariadb": [rf"\b(?:mysql|mariadb)\w{{0,10}}{_ARGUMENTS}-p{_VALUE}"],
    "mongo": [rf"\bmongo(?:sh|dump|restore|export|import)?{_ARGUMENTS}-p ?(?!-){_VALUE}"],
    "sshpass": [rf"\bsshpass -p ?{_VALUE}"],
    "login": [
        rf"\b(?:docker|podman|az|helm|oc|cf)(?: registry)? login{_ARGUMENTS}-p {_VALUE}",
        rf"\blogin (?!{_FILE_OR_RESOURCE})(?=[\w.]{{16}})({_OPAQUE})",
    ],
    "redis-cli": [rf"\bredis-cli{_ARGUMENTS}-a {_VALUE}"],
    "sqlcmd": [rf"\bsqlcmd{_ARGUMENTS}-P ?{_VALUE}"],
    "ldap": [rf"\bldap[a-z]{{3,8}}{_ARGUMENTS}-w {_VALUE}"],
    "htpasswd": [rf"\bhtpasswd -[a-zA-Z]{{0,5}}b[a-zA-Z]{{0,5}}(?: \S{{1,200}}){{1,2}} {_VALUE}"],
    "identified": [
        rf"(?i:identified (?:with \w{{1,40}} )?by) {_QUOTE}([^\n\\\"']{{1,200}})",
        r"(?i:identified by) (?=[^\s;]{0,60}\d)([^\s;\\\"']{4,200})",
    ],
    "password": [rf"(?:PASSWORD|(?i:with|encrypted) password) {_QUOTE}([^\n\\\"']{{1,200}})"],
    "secret": [
        rf"\bsecret set{_ARGUMENTS}(?:--body|--value|-b)[ =]{_QUOTED_OR_WORD}",
        rf"--secret-string[ =]{_QUOTED_OR_WORD}",
    ],
    "--from-literal": [rf"--from-literal[ =](?:{_QUOTE})?[\w.-]{{1,100}}={_VALUE}"],
    # What is piped into a program that reads a credential.
    "chpasswd": [
        rf"\b(?:echo|printf){_ARGUMENTS}(?:{_QUOTE})?[\w.-]{{1,40}}:({_WORD})"
        r"(?=[^\n|]{0,10}\|[^\n|;]{0,40}chpasswd)",
        rf"chpasswd <<< ?(?:{_QUOTE})?[\w.-]{{1,40}}:({_WORD})",
    ],
    "-stdin --with-token sudo secret": [
        rf"\b(?:echo|printf)(?: -n)? {_VALUE}(?:{_QUOTE})? ?\| ?"
        r"(?=[^\n|;]{0,200}?"
        r"(?:--(?:password-)?stdin|--with-token|sudo -S|secret (?:set|put|create)))"
    ],
    # A line of .pgpass: host, port, database, user and password. An IPv6 address is none.
    ":": [
        r":(?:\d{4,5}|\*):(?![\da-f]{1,4}:[\da-f]{1,4}:)[A-Za-z*][\w-]{0,63}:[A-Za-z*][\w.@-]{0,63}:"
        rf"({_WORD})"
    ],
}

# Names of fields in structured data, such as a call's arguments.
NAME_OF_A_SECRET = (
    rf"(?:(?i:{_NAME}|authorization|cookie|[_-](?:pass|pwd)|^pass)|[A-Z]_KEY|[a-z]Pass)$"
)
NAME_OF_SECRETS = rf"(?i:{_PASSWORD}|(?:api|access)[_-]?(?:key|token))s$"
NAME_OF_A_PASSWORD = rf"(?i:{_PASSWORD}|[_-]pass)$"
OPTION_WITH_A_SECRET = rf"--[\w-]{{0,40}}?(?i:{_NAME})"
