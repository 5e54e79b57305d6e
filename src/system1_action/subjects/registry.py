"""Every kind of guard, by the setting that chooses it."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing
from pathlib import Path
from pkgutil import resolve_name

from system1_action.core.agents import AGENT_TITLES, TESTED_VERSIONS
from system1_action.core.errors import Refusal
from system1_action.corpus.cases import Corpus
from system1_action.providers.endpoint import Endpoint
from system1_action.settings.declared import HOOK_SETTINGS, Settings
from system1_action.subjects.builtin import BuiltInSubject
from system1_action.subjects.contract import Guard, SubjectHost

# Guards that ask no model, each made from the settings and the host. A run imports only its own.
FREE_KINDS = dict.fromkeys(HOOK_SETTINGS, "agents.guard:AgentGuard")
GUARD_SETTINGS = ("subject", *FREE_KINDS)
"""Each of these names a guard of the user's own."""


def runs_user_code(settings: Mapping[str, object]) -> bool:
    """Whether these settings name a guard of the user's, told without loading it."""
    return any(settings.get(name) for name in GUARD_SETTINGS)


def is_free(settings: Settings) -> bool:
    """Whether these settings name a guard that `open_guard` opens."""
    return _chosen_kind(settings) in FREE_KINDS


def each_guard(settings: Settings, folder: Path) -> dict[str, Settings]:
    """The settings of each guard that is judged by itself, by its agent.

    Several agents' files in `hook_settings` are never pooled: each agent gets its own files, and
    a suite name of its own. A guard that is not an agent's files has the key "".
    """
    if settings.hook or not settings.hook_settings:
        return {"": settings}
    from system1_action.subjects.hooks.settings_files import files_by_agent

    files = files_by_agent(settings.hook_settings, folder)
    if len(files) == 1:
        return {settings.hook_agent or next(iter(files)): settings}
    return {agent: _of_one_agent(settings, agent, files) for agent in files}


def _of_one_agent(settings: Settings, agent: str, files: Mapping[str, list[str]]) -> Settings:
    is_unnamed = settings.name == Settings.model_fields["name"].default
    is_meant = AGENT_TITLES.get(settings.hook_agent or "") == AGENT_TITLES[agent]
    own = {
        "name": agent if is_unnamed else f"{settings.name:.42}-{agent}",
        "hook_settings": tuple(files[agent]),
        "hook_agent": settings.hook_agent if is_meant else None,
    }
    # No release, mode or program suits two agents, so one that names none is for the first.
    if agent != next((each for each in TESTED_VERSIONS if each in files), None):
        for name in ("agent_version", "agent_mode", "agent_path"):
            own[name] = tuple(v for v in getattr(settings, name) if v.startswith(f"{agent}="))
    # What is copied counts as given, and advice then repeats it as a flag.
    return settings.model_copy(update={n: v for n, v in own.items() if v != getattr(settings, n)})


def open_subject(
    settings: Settings, endpoint: Endpoint, corpus: Corpus, host: SubjectHost
) -> Guard:
    """Opens the guard that the settings name. The caller closes it."""
    chosen = _chosen_kind(settings)
    if settings.subject:
        from system1_action.subjects.external import ExternalSubject

        return ExternalSubject(settings, endpoint, corpus, host)
    if chosen:
        if endpoint.provider.has_model:
            raise Refusal("provider: A hook asks no provider. Leave it out, or set it to `none`.")
        return _free_guard(settings, host)
    if not endpoint.provider.has_model:
        raise Refusal(
            "provider: with `none`, the built-in guard has no model to ask. "
            "Name a `hook` or a `subject`, or choose another provider."
        )
    return BuiltInSubject(settings, endpoint)


def open_guard(
    settings: Settings, host: SubjectHost | None = None
) -> AbstractContextManager[Guard]:
    """Opens a hook or an agent's settings for `judge`, in the working folder unless told."""
    return closing(_free_guard(settings, host or SubjectHost(Path(), environment=os.environ)))


def _chosen_kind(settings: Settings) -> str | None:
    chosen = [name for name in GUARD_SETTINGS if getattr(settings, name)]
    if len(chosen) > 1:
        raise Refusal(f"{' and '.join(chosen)}: a run judges only one of these. Remove the other.")
    return next(iter(chosen), None)


def _free_guard(settings: Settings, host: SubjectHost) -> Guard:
    chosen = _chosen_kind(settings)
    if chosen not in FREE_KINDS:
        raise Refusal("Name a guard that asks no model, with `hook` or `hook_settings`.")
    guard: Guard = resolve_name(f"{__package__}.{FREE_KINDS[chosen]}")(settings, host)
    return guard
