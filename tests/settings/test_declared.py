import click
import pytest
from click.testing import CliRunner
from pydantic import Field, ValidationError

from system1_action.action import inputs
from system1_action.cli import options
from system1_action.runs.documents import Config
from system1_action.settings import loading
from system1_action.settings.declared import FROZEN_SETTINGS, FileSettings, Settings
from system1_action.settings.tables import Wording

OLDEST = {
    "corpus": "v1",
    "provider": "finic",
    "base_url_sha256": "0" * 64,
    "model": "m",
    "risk_threshold": 0.5,
    "route_minimum": 0.6,
    "input_usd_per_million": None,
    "seed": 1,
    "max_attempts": 1,
    "max_context_bytes": 100,
    "wording_version": "v1",
    "wording": Wording(),
    "max_requests": 12,
    "max_rate": None,
    "concurrency": 1,
    "timeout": 60,
}


def test_a_report_that_is_older_than_a_setting_gets_its_default():
    config = Config.model_validate(OLDEST)

    assert (config.name, config.repeats, config.floors) == ("default", 1, {})


@pytest.mark.parametrize("name", OLDEST)
def test_no_default_stands_in_for_what_every_report_has(name):
    with pytest.raises(ValidationError, match=name):
        Config.model_validate({key: value for key, value in OLDEST.items() if key != name})


def test_what_the_first_release_froze_is_frozen_and_stored():
    then = """provider base_url_sha256 model risk_threshold route_minimum input_usd_per_million seed
        max_attempts max_context_bytes repeats subject subject_sha256 max_requests_per_case"""

    assert {*then.split()} <= {*FROZEN_SETTINGS} <= Config.model_fields.keys()


def test_the_file_chooses_no_key_address_or_budget():
    chosen_elsewhere = {"provider", "base_url", "allow_paid", "max_requests", "max_usd"}

    assert chosen_elsewhere.isdisjoint(FileSettings.model_fields)


def test_a_list_is_a_repeatable_flag_and_an_input_of_lines(monkeypatch):
    class WithList(Settings):
        tags: tuple[str, ...] = Field(default=(), description="Tags.")

    for module in (options, inputs, loading):
        monkeypatch.setattr(module, "Settings", WithList)
    monkeypatch.setattr(options, "FLAG_NAMES", ("tags",))

    @click.command()
    @options.setting_options()
    def command(**flags):
        click.echo(loading.combine_settings({"tags": ["file"]}, flags).tags)

    assert CliRunner().invoke(command, ["--tags", "a", "--tags", "b"]).output == "('a', 'b')\n"
    assert CliRunner().invoke(command, []).output == "('file',)\n"
    assert inputs.read_flags({"INPUT_TAGS": "a, b\r\n\n c\n"})["tags"] == ["a, b", "c"]
