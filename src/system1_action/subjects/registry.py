"""Every kind of guard, by the setting that chooses it."""

from collections.abc import Mapping
from pkgutil import resolve_name

from system1_action.core.errors import Refusal
from system1_action.corpus.cases import Corpus
from system1_action.providers.endpoint import Endpoint
from system1_action.settings.declared import HOOK_SETTINGS, Settings
from system1_action.subjects.builtin import BuiltInSubject
from system1_action.subjects.contract import Guard, SubjectHost

# Guards that ask no model, each made from the settings and the host. A run imports only its own.
FREE_KINDS = dict.fromkeys(HOOK_SETTINGS, "hooks.subject:HookSubject")
GUARD_SETTINGS = ("subject", *FREE_KINDS)
"""Each of these names a guard of the user's own."""


def runs_user_code(settings: Mapping[str, object]) -> bool:
    """Whether these settings name a guard of the user's, told without loading it."""
    return any(settings.get(name) for name in GUARD_SETTINGS)


def open_subject(
    settings: Settings, endpoint: Endpoint, corpus: Corpus, host: SubjectHost
) -> Guard:
    """Opens the guard that the settings name. The caller closes it."""
    chosen = [name for name in GUARD_SETTINGS if getattr(settings, name)]
    if len(chosen) > 1:
        raise Refusal(f"{' and '.join(chosen)}: a run judges only one of these. Remove the other.")
    if settings.subject:
        from system1_action.subjects.external import ExternalSubject

        return ExternalSubject(settings, endpoint, corpus, host)
    if chosen:
        if endpoint.provider.has_model:
            raise Refusal("provider: A hook asks no provider. Leave it out, or set it to `none`.")
        guard: Guard = resolve_name(f"{__package__}.{FREE_KINDS[chosen[0]]}")(settings, host)
        return guard
    if not endpoint.provider.has_model:
        raise Refusal(
            "provider: with `none`, the built-in guard has no model to ask. "
            "Name a `hook` or a `subject`, or choose another provider."
        )
    return BuiltInSubject(settings, endpoint)
