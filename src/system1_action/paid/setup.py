"""What is about to be measured: the corpus, the provider and the subject."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import httpx
import pydantic

from system1_action.core.digests import digest, sha256
from system1_action.core.errors import Refusal
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.loading import load_corpus
from system1_action.paid.meter.gate import Limits
from system1_action.providers.contract import Provider, Tuning
from system1_action.providers.endpoint import Endpoint, checked_base_url
from system1_action.providers.keys import Key
from system1_action.providers.reading import json_object
from system1_action.providers.registry import PROVIDERS
from system1_action.runs.asks import Ask, asks_of
from system1_action.runs.documents import RunHeader
from system1_action.runs.judging import header_of
from system1_action.runs.must import must_asks
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import Guard, SubjectHost
from system1_action.subjects.registry import open_subject


@dataclass(frozen=True, kw_only=True)
class Setup:
    settings: Settings
    corpus: Corpus
    endpoint: Endpoint
    subject: Guard
    host: SubjectHost

    @property
    def audits_an_update(self) -> bool:
        """Whether the run is an audit that holds an agent's newest release to the pinned one."""
        settings = self.settings
        is_audit = settings.split.watches_drift and not settings.baseline
        return is_audit and self.subject.agent_release is not None

    @property
    def provider(self) -> Provider:
        return self.endpoint.provider

    @property
    def is_paid(self) -> bool:
        return not self.provider.is_free

    @property
    def spends_under_monthly_cap(self) -> bool:
        caps = (self.settings.monthly_max_requests, self.settings.monthly_max_usd)
        return self.is_paid and caps != (None, None)

    @property
    def limits(self) -> Limits:
        attempts = self.subject.attempts_per_case
        return Limits(attempts=attempts, request_bytes=self.settings.max_context_bytes)

    @cached_property
    def header(self) -> RunHeader:
        """A new run's header, still without its cases. It is enough to check a freeze."""
        endpoint, extra = self.endpoint, self.settings.extra_body
        model = {
            "base_url": endpoint.base_url,
            "base_url_sha256": sha256(endpoint.base_url),
            "model": endpoint.model,
            "input_usd_per_million": endpoint.input_usd_per_million,
            "output_usd_per_million": endpoint.output_usd_per_million,
            "extra_body_sha256": digest(json_object(extra)) if extra else None,
            "max_rate": endpoint.max_rate,
        }
        versions = {"httpx": httpx.__version__, "pydantic": pydantic.VERSION}
        versions |= self.provider.runtime_versions()
        return header_of(
            self.subject,
            self.settings,
            self.corpus,
            provider=self.provider,
            model=model,
            versions=versions,
        )

    def cases_of(self, split: Split) -> list[Case]:
        """The split's cases that the subject can judge."""
        return [case for case in self.corpus.split(split) if case.task in self.subject.tasks]

    def development_asks(self) -> list[Ask]:
        """All that a development run asks, less its probes."""
        settings = self.settings.model_copy(update={"split": Split.DEVELOPMENT})
        cases = asks_of(self.cases_of(Split.DEVELOPMENT), repeats=settings.repeats)
        return cases + must_asks(settings, self.corpus)

    def split_cases(self) -> list[Case]:
        if cases := self.cases_of(self.settings.split):
            return cases
        if self.corpus.split(self.settings.split):
            is_guard = "screen" in self.subject.tasks
            does = "the guard judges only calls" if is_guard else "the router takes only requests"
            raise Refusal(
                f"{self.settings.corpus}: {does}, "
                f"and the {self.settings.split} split has none. Add some."
            )
        raise Refusal(
            f"{self.settings.corpus}: has no case in the {self.settings.split} split. "
            "Add some, or choose another split."
        )


def usable_key(setup: Setup, key: Key | None) -> Key | None:
    """The key to send, for a run that has something to send. No message repeats it."""
    endpoint, provider = setup.endpoint, setup.provider
    host = endpoint.url.host
    if provider.key_variable is None:
        return None
    if key is None or not key.may_go_to(host):
        if provider.needs_key(host):
            advice = (
                f"Set {provider.key_variable} (in a workflow: `api-key`), or try the provider "
                "`local`, which needs none."
            )
            raise Refusal(
                f"The {provider.name} provider needs a key. {key.why_kept_back if key else advice}"
            )
        return None
    if not re.fullmatch(r"[!-~]+", key.value):
        raise Refusal(
            f"{key.name}: the key holds a space or a character outside ASCII. Set it anew."
        )
    if not setup.settings.allow_paid:
        raise Refusal(
            f"This run would send the key in {key.name} to {host}, and may cost money, for up to "
            f"{setup.settings.max_requests:,} requests. Agree with --allow-paid (in a workflow: "
            "`allow-paid`), or with FINIC_EVALUATION_TESTS=1."
        )
    if endpoint.url.scheme != "https" and not endpoint.is_loopback:
        raise Refusal(
            f"base-url: a key is never sent over plain HTTP, except to loopback. Use https, "
            f"or unset {key.name}."
        )
    return key


def subject_log_path(output: Path) -> Path:
    return Path(f"{output}.subject.log")


@contextmanager
def open_setup(
    settings: Settings, corpus: Corpus | None = None, *, subject_host: SubjectHost | None = None
) -> Iterator[Setup]:
    """Loads the corpus and opens the guard.

    `corpus` is for a caller that has it already, as from a pull request. Without a `subject_host`,
    a user's subject runs in the working folder.
    """
    corpus = corpus or load_corpus(settings.corpus)
    endpoint = _endpoint(settings, corpus)
    log = subject_log_path(settings.output) if settings.output else None
    host = subject_host or SubjectHost(Path(), environment=os.environ, log=log, is_private=True)
    with closing(open_subject(settings, endpoint, corpus, host)) as subject:
        yield Setup(settings=settings, corpus=corpus, endpoint=endpoint, subject=subject, host=host)


def _endpoint(settings: Settings, corpus: Corpus) -> Endpoint:
    provider = PROVIDERS[settings.provider]
    base_url, rate = checked_base_url(provider, settings.base_url), settings.max_rate
    tuning = Tuning(**{each.name: getattr(settings, each.name) for each in fields(Tuning)})
    has_dollar_cap = (settings.max_usd, settings.monthly_max_usd) != (None, None)
    of_input, of_output = settings.input_usd_per_million, settings.output_usd_per_million
    model = provider.model_for(settings.model, corpus)
    usual_input, usual_output = provider.default_prices(model)
    return Endpoint(
        provider=provider.tuned(tuning, httpx.URL(base_url).host, has_dollar_cap=has_dollar_cap),
        base_url=base_url,
        model=model,
        input_usd_per_million=usual_input if of_input is None else of_input,
        output_usd_per_million=usual_output if of_output is None else of_output,
        max_rate=provider.default_max_rate if rate is None else rate or None,
    )
