"""What the workflow asks of this step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from system1_action.action.event import Event
from system1_action.action.inputs import ActionInputs, read_flags, read_own_inputs
from system1_action.core.digests import digest
from system1_action.providers.registry import PROVIDERS
from system1_action.reports.disclosure import discloses_cases
from system1_action.settings.declared import Settings
from system1_action.settings.loading import combine_settings


@dataclass(frozen=True, kw_only=True)
class Options:
    inputs: ActionInputs
    flags: Mapping[str, Any]
    settings: Settings
    """From the flags alone, before any `system1.toml`."""
    api_key: str | None = field(repr=False)
    workflow_run: str | None
    """The same in every job and attempt of this workflow run, for this suite and split."""

    @property
    def publishes_cases(self) -> bool:
        return discloses_cases(self.settings.split, "published", self.inputs.artifact_detail)

    @property
    def is_sharded(self) -> bool:
        return self.inputs.mode == "claim" or self.settings.shard is not None


def read_options(environment: Mapping[str, str], event: Event) -> Options:
    inputs, flags = read_own_inputs(environment), read_flags(environment)
    settings = combine_settings({}, flags)
    key_variable = PROVIDERS[settings.provider].key_variable
    key = environment.get(key_variable, "") if key_variable else ""
    suite = digest([event.repo, settings.name, settings.split])[:10]
    return Options(
        inputs=inputs,
        flags=flags,
        settings=settings,
        api_key=inputs.api_key or key.strip() or None,
        workflow_run=f"gh{event.run_id}-{suite}" if event.run_id else None,
    )
