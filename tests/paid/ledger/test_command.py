"""`system1 ledger` on a workflow's ledger."""

import pytest

from support.action import World
from support.command import system1

pytestmark = pytest.mark.slow


def test_each_refusal_leads_to_the_spend_and_the_freeze(tmp_path, monkeypatch):
    with World(tmp_path) as world:
        monkeypatch.setenv("GITHUB_API_URL", world.github.url)
        command = ("ledger", "--ledger-repository", world.repo.name)
        assert "Set GITHUB_TOKEN" in system1(*command).stderr
        monkeypatch.setenv("GITHUB_TOKEN", world.token)
        assert "Run its development split" in system1(*command, "--freeze", "default").stderr
        world.run()
        assert system1(*command, "--freeze", "default").exit_code == 0
        assert "12 requests" in system1(*command).stdout


def test_a_mistyped_place_does_not_pass_for_a_month_with_no_spend(scratch):
    assert "holds nothing yet" in system1("ledger", "--state", "typo").stdout
