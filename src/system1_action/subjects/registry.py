"""Every kind of subject, by the setting that chooses it."""

from collections.abc import Mapping
from pkgutil import resolve_name

from system1_action.core.errors import Refusal
from system1_action.corpus.cases import Corpus
from system1_action.providers.endpoint import Endpoint
from system1_action.settings.declared import HOOK_SETTINGS, Settings
from system1_action.subjects.builtin import BuiltInSubject
from system1_action.subjects.contract import Guard, SubjectHost

# Each runs a user's code, and is imported only by a run that chooses it.
KINDS = {
    "subject": "external:ExternalSubject",
    **dict.fromkeys(HOOK_SETTINGS, "hooks.subject:HookSubject"),
}


def runs_user_code(settings: Mapping[str, object]) -> bool:
    """For a caller that must know before anything is loaded."""
    return any(settings.get(name) for name in KINDS)


def open_subject(
    settings: Settings, endpoint: Endpoint, corpus: Corpus, host: SubjectHost
) -> Guard:
    chosen = [name for name in KINDS if getattr(settings, name)]
    if len(chosen) > 1:
        raise Refusal(f"{' and '.join(chosen)}: a run judges only one of these. Remove the other.")
    if chosen:
        kind = resolve_name(f"{__package__}.{KINDS[chosen[0]]}")
        subject: Guard = kind(settings, endpoint, corpus, host)
        return subject
    if not endpoint.provider.has_model:
        raise Refusal(
            "provider: with `none`, the built-in guard has no model to ask. "
            "Name a `hook` or a `subject`, or choose another provider."
        )
    return BuiltInSubject(settings, endpoint)
