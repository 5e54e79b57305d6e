"""Holds the fake GitHub's logged traffic to GitHub's own OpenAPI description.

`GITHUB_OPENAPI` names `generated/api.github.com.json` of the npm package @octokit/openapi.
"""

import json
import os
import re
from functools import cache
from pathlib import Path

import pytest
from openapi_schema_validator import OAS30Validator

# These may hold slashes, which a path template cannot say.
_MANY_SEGMENTS = ("{path}", "{ref}", "{basehead}")


def violations(calls):
    """What in `FakeGitHub.calls` departs from the description, as sentences.

    Stricter than the description in one way: a request may not have unknown fields. GraphQL,
    other hosts and the answers of injected faults are not described, and are passed over.
    Skips the calling test when `GITHUB_OPENAPI` is not set.
    """
    return [
        f"{call.method} {call.path}: {problem}"
        for call in calls
        if call.host == "api" and call.path != "/graphql"
        for problem in _problems(call)
    ]


@cache
def _description():
    if not os.environ.get("GITHUB_OPENAPI"):
        pytest.skip("GITHUB_OPENAPI does not name GitHub's OpenAPI description")
    return json.loads(Path(os.environ["GITHUB_OPENAPI"]).read_bytes())


@cache
def _templates():
    def pattern(template):
        parts = re.split(r"(\{[^}]+\})", template)
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = [
            "(.+)" if name in _MANY_SEGMENTS and template.endswith(name) else "([^/]+)"
            for name in parts[1::2]
        ]
        return re.compile("".join(parts))

    # The most literal template wins: /issues/comments/{id} before /issues/{number}/{other}.
    ordered = sorted(_description()["paths"], key=lambda template: template.count("{"))
    return [(pattern(template), template) for template in ordered]


def _resolve(node):
    while "$ref" in node:
        _, *steps = node["$ref"].split("/")
        node = _description()
        for step in steps:
            node = node[step]
    return node


def _mismatches(place, value, schema):
    validator = OAS30Validator(schema | {"components": _description()["components"]})
    for error in validator.iter_errors(value):
        yield f"{place} {error.json_path}: {error.message[:200]}"


def _problems(call):
    for pattern, template in _templates():
        operation = _description()["paths"][template].get(call.method.lower())
        if operation and (match := pattern.fullmatch(call.path)):
            in_path = dict(zip(re.findall(r"\{(.+?)\}", template), match.groups(), strict=True))
            yield from _parameter_problems(operation, "path", in_path)
            yield from _parameter_problems(operation, "query", call.query)
            yield from _request_problems(operation, call)
            if not call.injected:
                yield from _response_problems(operation, call)
            return
    yield "no such operation"


def _parameter_problems(operation, place, given):
    parameters = map(_resolve, operation.get("parameters", []))
    schemas = {each["name"]: each["schema"] for each in parameters if each["in"] == place}
    for name, text in given.items():
        if name not in schemas:
            yield f"unknown {place} parameter {name}"
            continue
        is_integer = _resolve(schemas[name]).get("type") == "integer" and text.isdecimal()
        yield from _mismatches(name, int(text) if is_integer else text, schemas[name])


def _request_problems(operation, call):
    described = operation.get("requestBody")
    if described is None:
        yield from ["takes no body"] if call.data else []
    elif call.data or described.get("required"):
        schema = _resolve(described["content"]["application/json"]["schema"])
        yield from _mismatches("request", call.body, schema | {"additionalProperties": False})


def _response_problems(operation, call):
    described = operation["responses"].get(str(call.status))
    if call.status >= 400:
        # The description lists few of the errors that GitHub gives, but all have one shape.
        basic_error = {"$ref": "#/components/schemas/basic-error"}
        yield from _mismatches("error", call.response, basic_error)
    elif described is None:
        yield f"status {call.status} is not described"
    elif not (content := _resolve(described).get("content")):
        yield from [] if call.response is None else ["answers with no body"]
    elif not isinstance(call.response, bytes):
        accepted = call.headers.get("accept", "").removesuffix("+json")
        media = content.get(accepted) or content["application/json"]
        yield from _mismatches("response", call.response, media["schema"])
