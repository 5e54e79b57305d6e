"""What the commands take from environment variables."""

import os
from collections.abc import Mapping
from typing import Any

from system1_action.ledger.book import Ledger
from system1_action.ledger.stores import FolderStore
from system1_action.providers.registry import PROVIDERS
from system1_action.reports.documents import Source
from system1_action.run.context import Context
from system1_action.settings.declared import Settings
from system1_action.settings.loading import load_settings


def settings_from(flags: Mapping[str, Any]) -> Settings:
    opted_in = os.environ.get("FINIC_EVALUATION_TESTS") == "1"
    return load_settings({**flags, "allow_paid": flags.get("allow_paid") or opted_in})


def local_context(settings: Settings) -> Context:
    variable = os.environ.get
    return Context(
        ledger=Ledger(FolderStore(settings.state)),
        api_key=variable(PROVIDERS[settings.provider].key_variable or ""),
        source=Source(
            repository=variable("GITHUB_REPOSITORY"),
            ref=variable("GITHUB_REF"),
            commit=variable("GITHUB_SHA"),
            event=variable("GITHUB_EVENT_NAME"),
        ),
    )
