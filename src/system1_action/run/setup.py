"""What is about to be measured: the corpus, the provider and the subject."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from system1_action.core.clock import timestamp
from system1_action.core.decisions import Thresholds
from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.loading import load_corpus
from system1_action.providers import local
from system1_action.providers.endpoint import Endpoint, resolve_endpoint
from system1_action.reports.assembly import RunHeader
from system1_action.reports.documents import PrivateConfig, Source
from system1_action.reports.implementation import implementation_sha256, library_versions
from system1_action.run.meter.gate import Limits
from system1_action.settings.declared import Settings
from system1_action.subjects.builtin import BuiltInSubject
from system1_action.subjects.contract import Subject
from system1_action.subjects.hosting import SubjectHost


@dataclass(frozen=True, kw_only=True)
class Setup:
    settings: Settings
    corpus: Corpus
    endpoint: Endpoint
    subject: Subject

    @property
    def is_paid(self) -> bool:
        return self.endpoint.provider != "local"

    @property
    def thresholds(self) -> Thresholds | None:
        """None for a user's subject, which has its own rule."""
        return None if self.settings.subject else self.settings.thresholds

    @property
    def limits(self) -> Limits:
        settings = self.settings
        attempts = settings.max_requests_per_case if settings.subject else settings.max_attempts
        return Limits(attempts=attempts, request_bytes=settings.max_context_bytes)

    @cached_property
    def header(self) -> RunHeader:
        """A new run's header, still without its cases. It is enough to check a freeze."""
        runtime = {} if self.is_paid else local.runtime_versions()
        return RunHeader(
            tool_version=version("system1-action"),
            run_id=os.urandom(8).hex(),
            split=self.settings.split,
            started_at=timestamp(),
            config=self._config(),
            versions=library_versions() | runtime | self.subject.versions,
            implementation_sha256=implementation_sha256(),
            corpus_sha256=self.corpus.sha256,
            source=Source(),
            case_order=[],
        )

    def split_cases(self) -> list[Case]:
        if cases := self.corpus.split(self.settings.split):
            return cases
        raise Refusal(
            f"{self.settings.corpus}: has no case in the {self.settings.split} split. "
            "Add some, or choose another split."
        )

    def shuffled(self, cases: Sequence[Case]) -> list[Case]:
        """By hash: `random.shuffle` may change between Python versions."""
        return sorted(cases, key=lambda case: sha256(f"{self.settings.seed}:{case.id}"))

    def _config(self) -> PrivateConfig:
        settings, endpoint = self.settings, self.endpoint
        resolved = {
            "corpus": self.corpus.version,
            "base_url": endpoint.base_url,
            "base_url_sha256": sha256(endpoint.base_url),
            "model": endpoint.model,
            "input_usd_per_million": endpoint.usd_per_million,
            "max_rate": endpoint.max_rate,
            "wording_version": settings.wording.version,
            "subject_sha256": self.subject.source_sha256,
            "max_requests_per_case": settings.max_requests_per_case if settings.subject else None,
        }
        as_given = PrivateConfig.model_fields.keys() - resolved.keys()
        return PrivateConfig(**{name: getattr(settings, name) for name in as_given} | resolved)


@contextmanager
def open_setup(
    settings: Settings, corpus: Corpus | None = None, *, subject_host: SubjectHost | None = None
) -> Iterator[Setup]:
    """`corpus` is for a caller that has it already, as from a pull request.

    Without a `subject_host`, a user's subject runs in the working folder.
    """
    corpus = corpus or load_corpus(settings.corpus)
    endpoint = resolve_endpoint(settings, corpus)
    with closing(_open_subject(settings, endpoint, corpus, subject_host)) as subject:
        yield Setup(settings=settings, corpus=corpus, endpoint=endpoint, subject=subject)


def _open_subject(
    settings: Settings, endpoint: Endpoint, corpus: Corpus, host: SubjectHost | None
) -> Subject:
    if settings.subject is None:
        return BuiltInSubject(settings, endpoint)
    from system1_action.subjects.external import ExternalSubject

    log = Path(f"{settings.output}.subject.log") if settings.output else None
    host = host or SubjectHost(Path.cwd(), environment=os.environ, log=log)
    return ExternalSubject(settings, endpoint, corpus, host)
