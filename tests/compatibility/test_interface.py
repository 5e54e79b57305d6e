"""Whatever a release offered is still offered. Never edit a list: add one for each release."""

import json
from pathlib import Path

import pytest

from support.interface import interface

TODAY = interface()
LISTS = sorted(Path(__file__).parent.glob("interface-*.json"))


@pytest.fixture(params=LISTS, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def test_every_command_takes_the_flags_that_it_took(released):
    for command, parameters in released["commands"].items():
        today = TODAY["commands"][command]
        for name, then in parameters.items():
            now, place = today[name], f"{command} {name}"
            assert now["is_flag"] == then["is_flag"], place
            assert now["repeatable"] >= then["repeatable"], place
            assert not now["choices"] or {*now["choices"]} >= {*then["choices"]} != set(), place
        required = {name for name, now in today.items() if now["required"]}
        assert required <= {name for name, then in parameters.items() if then["required"]}, command


def test_the_action_keeps_its_inputs_and_outputs(released):
    for part, names in released["action"].items():
        assert {*names} <= {*TODAY["action"][part]}


def test_every_caller_of_a_workflow_still_starts(released):
    for name, then in released["workflows"].items():
        now = TODAY["workflows"][name]
        assert then["inputs"].items() <= now["inputs"].items(), name
        assert {*now["required"]} <= {*then["required"]}, name
        assert {*then["secrets"]} <= {*now["secrets"]}, name
        assert {*then["outputs"]} <= {*now["outputs"]}, name


def test_the_public_python_names_keep_their_arguments(released):
    for name, then in released["python"].items():
        now = TODAY["python"][name]
        assert now["positional"][: len(then["positional"])] == then["positional"], name
        assert {*now["required"]} <= {*then["required"]}, name
        assert {*then["names"]} <= {*now["names"]}, name
