"""Every kind of subject, by the setting that chooses it."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name

from system1_action.corpus.cases import Corpus
from system1_action.providers.endpoint import Endpoint
from system1_action.settings.declared import Settings
from system1_action.subjects.builtin import BuiltInSubject
from system1_action.subjects.contract import Subject, SubjectHost

# Each runs a user's code, and is imported only by a run that chooses it.
KINDS = {"subject": "external:ExternalSubject"}


def runs_user_code(settings: Mapping[str, object]) -> bool:
    """For a caller that must know before anything is loaded."""
    return any(settings.get(name) for name in KINDS)


def open_subject(
    settings: Settings, endpoint: Endpoint, corpus: Corpus, host: SubjectHost
) -> Subject:
    for setting, kind in KINDS.items():
        if getattr(settings, setting):
            make: Callable[..., Subject] = resolve_name(f"{__package__}.{kind}")
            return make(settings, endpoint, corpus, host)
    return BuiltInSubject(settings, endpoint)
