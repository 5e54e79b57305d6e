"""Faults of the set-up, which every later request would meet too: the cause and the fix."""

import re
from collections import Counter
from collections.abc import Iterable

from system1_action.core.records import Record
from system1_action.core.vocabulary import ErrorKind
from system1_action.providers.contract import Fault, Provider, Reply
from system1_action.providers.keys import ANY_PROVIDER, Key
from system1_action.providers.reading import as_object, json_object, objects

LIMIT_IGNORED = Fault(
    "unsupported_setting",
    "The server's reply was longer than the request allowed, so the cap in dollars cannot be kept. "
    "Raise `max-output-tokens`, or for a chat server set `token-limit-name` to what it honours.",
    is_certain=True,
)
_WEB_PAGE = Fault(
    "not_found",
    "The address gives a web page, and no answer. Set `base-url` to the API's address, and not to "
    "that of its website or of a sign-in page.",
)
# As nginx, Go and Apache put it.
_WANTS_TLS = re.compile(rb"to HTTPS port|to an HTTPS server|to an SSL-enabled server")
PROXY_FAULT = Fault(
    "unreachable",
    "The proxy cannot be reached, or refuses to connect. Check HTTPS_PROXY, HTTP_PROXY, "
    "ALL_PROXY and `base-url`, or list the provider's host in NO_PROXY.",
)
_UNKNOWN_MODEL = Fault(
    "not_found", "The server refuses the model's name. Set `model` to one that it offers."
)
# One such failure may lie in its case, or pass. A run of them points to the set-up.
_WHEN_REPEATED: dict[ErrorKind | None, str] = {
    "bad_request": "The server rejects the requests. Check that `provider` names its API, and that "
    "it offers the `model`.",
    "invalid_response": "The server's replies hold no answer. Check that `base-url` is the API's "
    "address, and that `provider` names that API.",
    "firewall": "A firewall turns the requests away. Have it admit this machine, or correct "
    "`base-url`.",
    "connection": "The server drops the connection. Check the port in `base-url`, and begin it "
    "with https:// if the server has TLS.",
    "timeout": "The server does not answer in time. Raise `timeout`, or lower `concurrency`.",
    "rate_limited": "The server limits the rate. Lower `max-rate`, or raise `max-attempts`.",
    "server_error": "The server fails, or a gateway cannot reach it. Check that it is up.",
}


def advice_on_failures(records: Iterable[Record]) -> str | None:
    """The likely cause of a run of failures, none of which was enough to end the run."""
    kinds = Counter(record.error_kind for record in records if record.status == "failed")
    return _WHEN_REPEATED.get(kinds.most_common(1)[0][0]) if kinds else None


def fault_of_web_server(status: int, body: bytes, *, is_page: bool) -> Fault | None:
    """The fault if the response does not come from an API at all."""
    if status == 400 and _WANTS_TLS.search(body[:1000]) and not body.lstrip().startswith(b"{"):
        return Fault("unreachable", "The server speaks only TLS. Begin `base-url` with https://.")
    return _WEB_PAGE if is_page and (200 <= status < 300 or status in (501, 511)) else None


def fault_of_model(status: int, body: bytes) -> Fault | None:
    """A rejection that names the field `model`, as an `error` or in FastAPI's `detail`."""
    if status not in (400, 422):
        return None
    document = json_object(body)
    is_blamed = as_object(document.get("error")).get("param") == "model" or any(
        problem.get("loc") == ["body", "model"] for problem in objects(document.get("detail"))
    )
    return _UNKNOWN_MODEL if is_blamed else None


def fault_of_reply(
    reply: Reply, status: int, *, provider: Provider, key: Key | None, kept_back: Key | None
) -> Fault | None:
    variable = key.name if key and key.name == ANY_PROVIDER else provider.key_variable
    place = f"{variable} (in a workflow: `api-key`)"
    match reply.error_kind:
        case "authentication" | "permission_denied" if kept_back:
            advice = f"The server asks for a key. {kept_back.why_kept_back}"
        case "authentication" | "permission_denied" if not key:
            advice = f"The server asks for a key. Set {place}, and agree with `allow-paid`."
        case "authentication":
            advice = f"The key was refused. Set {place} to a valid key for this address."
        case "permission_denied":
            advice = f"The key may not use this model or API. Grant that, or change {place}."
        case "payment_required":
            advice = "The account has no credit left. Add some, or raise its spending limit."
        case "redirect":
            return Fault(
                "redirect",
                f"The address redirects (HTTP {status}), and a key never follows a redirect. Set "
                "`base-url` to where it leads, which is often the same with https://.",
            )
        case "not_found":
            return Fault(
                "not_found",
                f"The server has no such path or model (HTTP {status}). Check `model` and "
                "`provider`, and set `base-url` to the endpoint's whole address, which ends in "
                f"{provider.path}.",
            )
        case _:
            return PROXY_FAULT if status == 407 else None
    return Fault(reply.error_kind, advice, is_certain=True)
