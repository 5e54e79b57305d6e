"""Choosing what a repository's gate judges: what was named, or else what is found."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from system1_action.core.agents import AGENT_TITLES
from system1_action.core.errors import Refusal
from system1_action.corpus.loading import OWN_CORPUS, bundled_corpora
from system1_action.providers.endpoint import checked_base_url
from system1_action.providers.keys import variable_for
from system1_action.providers.registry import PROVIDERS
from system1_action.scaffold.agents import find_agents
from system1_action.scaffold.project import (
    Framework,
    find_framework,
    module_file,
    read_sources,
    subject_install,
)
from system1_action.settings.declared import Settings
from system1_action.settings.loading import DEFAULT_CONFIG, combine_settings, load_settings
from system1_action.subjects.registry import GUARD_SETTINGS, runs_user_code

AGENT_CORPUS = "coding-agent-v2"
OFFERED_SUBJECT = Path("system1_subject.py")


@dataclass(frozen=True)
class Choice:
    settings: Settings
    install: str | None = None
    """The `subject-install` that the guard seems to need."""
    needs_starter: bool = False
    """Whether the corpus is yet to be written."""
    offered: Framework | None = None
    """The framework for which a subject is written, to be filled in."""

    @property
    def base_url(self) -> str:
        return checked_base_url(PROVIDERS[self.settings.provider], self.settings.base_url)

    @property
    def secret(self) -> str | None:
        """The name of the repository's secret that holds the provider's key."""
        return variable_for(
            PROVIDERS[self.settings.provider], urlsplit(self.base_url).hostname or ""
        )


def choose(
    flags: Mapping[str, Any],
    *,
    spend_on_push: bool,
    say: Callable[[str], None],
    confirm: Callable[[str], bool] | None,
) -> Choice:
    """Chooses the guard and corpus. `flags` are settings, and `confirm` asks the user if it can."""
    flags, sources = _with_relative_paths(flags), read_sources(say)
    named = [name for name in GUARD_SETTINGS if flags.get(name)]
    if len(named) > 1:
        raise Refusal(f"{_as_flags(named)}: a run judges only one of these. Remove the other.")
    if DEFAULT_CONFIG.exists():
        if given := [name for name in (*named, "corpus", "model") if flags.get(name)]:
            raise Refusal(
                f"{DEFAULT_CONFIG}: exists already, so {_as_flags(given)} would change nothing. "
                "Edit it, or delete it."
            )
        settings = _with_fitting_provider(load_settings(flags))
        return Choice(settings, subject_install(settings, sources))

    provider, framework, offered = flags.get("provider"), find_framework(sources), None
    names_a_model = spend_on_push or flags.get("base_url") or flags.get("model")
    wants_a_model = PROVIDERS[provider].has_model if provider else names_a_model
    if not (named or wants_a_model) and (agents := find_agents(say)):
        for agent, paths in agents.items():
            say(f"Found the guard of {AGENT_TITLES[agent]} in {', '.join(paths)}.")
        flags["hook_settings"] = tuple(path for paths in agents.values() for path in paths)
        if framework:
            say(f"This project also depends on {framework.title}. --subject judges that instead.")
    elif framework and not named:
        say(f"This project depends on {framework.title}.")
        question = f"Write {OFFERED_SUBJECT} for you to fill in, so that your own guard is judged?"
        if confirm(question) if confirm else not wants_a_model:
            offered = framework
            flags["subject"] = f"{OFFERED_SUBJECT.stem}:build"
            flags["provider"] = provider or framework.provider
    elif flags.get("subject") and framework and PROVIDERS[framework.provider].has_model:
        flags["provider"] = provider or framework.provider

    is_hook = flags.get("hook") or flags.get("hook_settings")
    needs_starter = not (is_hook or flags.get("corpus") or OWN_CORPUS.exists())
    corpus = AGENT_CORPUS if is_hook else str(OWN_CORPUS)
    settings = _with_fitting_provider(combine_settings({"corpus": corpus}, flags))
    if settings.subject and not (offered or module_file(settings.subject)):
        say(f"{settings.subject} is not in this folder or in src, so it must be in a package.")
    return Choice(settings, subject_install(settings, sources), needs_starter, offered)


def _with_relative_paths(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags with paths from the repository's top, since a workflow has it in another folder."""

    def inside(name: str, path: str) -> str:
        relative = Path(os.path.relpath(path or os.curdir))
        if os.pardir in relative.parts:
            raise Refusal(
                f"{_as_flags([name])}: {path} is outside this folder, so a workflow would not "
                "have it. Copy it here, and run `system1 init` at the top of the repository."
            )
        return str(relative)

    files = tuple(inside("hook_settings", path) for path in flags.get("hook_settings", ()))
    corpus = flags.get("corpus")
    if corpus and corpus not in bundled_corpora():
        corpus = inside("corpus", corpus)
    return {**flags, "hook_settings": files, "corpus": corpus}


def _with_fitting_provider(settings: Settings) -> Settings:
    has_model = PROVIDERS[settings.provider].has_model
    if has_model and settings.names_hook:
        raise Refusal("--provider: a hook asks no provider. Leave it out.")
    if not (has_model or runs_user_code(dict(settings))):
        raise Refusal(
            "--provider none: no guard was found to judge. Name one with --hook, "
            "--hook-settings or --subject, or choose another provider."
        )
    return settings


def _as_flags(names: list[str]) -> str:
    return " and ".join(f"--{name.replace('_', '-')}" for name in names)
