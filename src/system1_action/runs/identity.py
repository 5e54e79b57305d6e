"""What "the same run" means: every fact that tells runs apart, and who must agree on which."""

import json
from enum import Flag, auto
from typing import Any

from system1_action.core.digests import digest
from system1_action.runs.documents import Run
from system1_action.runs.model_names import public_model_name
from system1_action.settings.declared import FROZEN_SETTINGS


class Aspect(Flag):
    ANSWERER = auto()
    """Who is asked. Stored answers fit only the same one."""
    SUBJECT = auto()
    """Whose code decides."""
    TERMS = auto()
    """The corpus, the other frozen settings and a subject's dependencies."""
    RELEASE = auto()
    """Our own code and dependencies, which an upgrade changes."""
    SCOPE = auto()
    """Which questions of which suite."""
    JUDGEMENT = auto()
    """What the result is held to, and which commit it speaks for."""

    FREEZE = ANSWERER | SUBJECT | TERMS | RELEASE
    RESUME = ANSWERER | SUBJECT | TERMS | SCOPE
    MERGE = FREEZE | SCOPE | JUDGEMENT


_ASPECT_OF_SETTING = {
    **dict.fromkeys(("provider", "base_url_sha256", "model"), Aspect.ANSWERER),
    **dict.fromkeys(("subject", "subject_sha256"), Aspect.SUBJECT),
}
# Two digests alone do not say what to restore.
_MEANINGS = {
    "base_url_sha256": "`base-url` differs, or only one of the runs was given it",
    "extra_body_sha256": "`extra-body` differs",
    "must_sha256": "the calls in `[must]` differ",
    "implementation_sha256": "another release of system1-action, provider or kind of guard",
}


def identity(run: Run, aspects: Aspect) -> dict[str, Any]:
    """The run's facts of these aspects, each under the name that a refusal shows."""
    config = run.config
    settings = {name: getattr(config, name) for name in FROZEN_SETTINGS}
    # Evidence may hold the name only as a hash, so both sides take the published form.
    settings["model"] = public_model_name(config.model)
    facts = [
        (Aspect.RELEASE, "implementation_sha256", run.implementation_sha256),
        (Aspect.TERMS, "corpus_sha256", run.corpus_sha256),
        *((_ASPECT_OF_SETTING.get(name, Aspect.TERMS), name, v) for name, v in settings.items()),
        *((Aspect.TERMS, f"wording.{name}", text) for name, text in config.wording),
        *(
            (Aspect.TERMS if ":" in name else Aspect.RELEASE, f"versions.{name}", version)
            for name, version in run.versions.items()
        ),
        (Aspect.SCOPE, "split", run.split),
        (Aspect.SCOPE, "name", config.name),
        (Aspect.SCOPE, "probes", config.probes),
        (Aspect.SCOPE, "probe", config.probe),
        (Aspect.SCOPE, "must_sha256", config.must_sha256),
        (Aspect.JUDGEMENT, "parts", config.part_count),
        (Aspect.JUDGEMENT, "floors", {name: dict(each) for name, each in config.floors.items()}),
        (Aspect.JUDGEMENT, "commit", run.source.commit),
    ]
    return {name: value for aspect, name, value in facts if aspect in aspects}


def differences(before: Run, now: Run, aspects: Aspect) -> list[str]:
    """One line for each fact that differs, with both values. Empty if they are the same run."""
    old, new = identity(before, aspects), identity(now, aspects)
    return [
        f"{name}: was {_shown(old.get(name))}, is now {_shown(new.get(name))}"
        + (f" ({_MEANINGS[name]})" if name in _MEANINGS else "")
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def fingerprint_sha256(run: Run) -> str:
    """A digest of all that a freeze covers, by which the ledger knows a run's terms.

    It may change with a release, so a mismatch does not prove that the terms differ.
    """
    return digest(identity(run, Aspect.FREEZE))


def has_same_answerer(one: Run, other: Run) -> bool:
    return not differences(one, other, Aspect.ANSWERER)


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
