"""Reading and updating a ledger, the same in a folder and on a branch."""

import re
from collections.abc import Callable, Set
from contextlib import AbstractContextManager, suppress
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from system1_action.core.errors import Refusal, describe_problems
from system1_action.core.files import decode_text, parse_json
from system1_action.core.migrations import migrate
from system1_action.paid.ledger.index import DevelopmentFile, Index
from system1_action.paid.ledger.sealing import CannotUnseal, Seal, is_sealed
from system1_action.paid.ledger.stores import LedgerUnavailable, Store
from system1_action.runs.documents import Evidence, RedactedReport
from system1_action.runs.storage import encode_document, parse_document, validate_document

INDEX_PATH, DEVELOPMENT_PATH = "ledger.json", "development.json"
MAX_ROUNDS = 60

_File = TypeVar("_File", bound=BaseModel)


class Ledger:
    """The index and the files beside it, in any store."""

    def __init__(self, store: Store, seal: Seal | None = None, index: str = INDEX_PATH) -> None:
        self.name = store.name
        self.seal = seal or Seal()
        self._store, self._index_path = store, index

    def of_shard(self, run_id: str) -> "Ledger":
        """The same ledger with another index, which only this shard writes."""
        return Ledger(self._store, self.seal, _path("shards", run_id))

    def patiently(self) -> AbstractContextManager[None]:
        return self._store.patiently()

    def read(self) -> Index:
        return self.read_file(Index, self._index_path)

    def update(self, change: Callable[[Index], None]) -> None:
        """Apply `change` to the newest index. It may run again, even after it took effect."""

        def changed(content: bytes | None) -> bytes | None:
            index = self._parse(Index, self._index_path, content)
            change(index)
            if content is None and index == Index():
                return None
            return index.model_dump_json(indent=1).encode() + b"\n"

        self._swap(self._index_path, changed)

    def read_file(self, kind: type[_File], path: str) -> _File:
        """A file in today's version of its format. One that is missing reads as empty."""
        return self._parse(kind, path, self._content(path))

    def update_file(
        self, kind: type[_File], path: str, changed: Callable[[_File], bytes | None]
    ) -> None:
        """Replace a file with what `changed` makes of the newest one, unless that is None."""
        self._swap(path, lambda content: changed(self._parse(kind, path, content)))

    def development_cases(self) -> set[str]:
        """The digests of the asked development cases that the index had no room for."""
        return {*self.read_file(DevelopmentFile, DEVELOPMENT_PATH).cases}

    def add_development_cases(self, digests: Set[str]) -> None:
        def changed(known: DevelopmentFile) -> bytes:
            file = DevelopmentFile(cases=sorted({*known.cases, *digests}))
            return file.model_dump_json(indent=0).encode() + b"\n"

        self.update_file(DevelopmentFile, DEVELOPMENT_PATH, changed)

    def keep(self, report: RedactedReport, *, sealed: bool = False) -> None:
        """Store a run's records. The type has no field for a request id or for case text."""
        content = encode_document(report)
        self._put(_path("runs", report.run_id), self.seal.close(content) if sealed else content)

    def kept(self, run_id: str) -> RedactedReport:
        """A run's stored records. Refuses if they are missing or cannot be opened."""
        if report := self._kept(run_id):
            return report
        path = _path("runs", run_id)
        raise Refusal(f"{path} is missing from the ledger in {self.name}. Restore it.")

    def kept_if_readable(self, run_id: str) -> RedactedReport | None:
        with suppress(CannotUnseal):
            return self._kept(run_id)
        return None

    def keep_totals(self, run_id: str, content: bytes) -> None:
        """Store the measurements of a run whose records are kept from the ledger's readers."""
        self._put(_path("totals", run_id), content)

    def totals(self, run_id: str) -> bytes | None:
        return self._content(_path("totals", run_id))

    def freezes(self, suite: str) -> list[Evidence]:
        """A suite's stored freezes, newest first."""
        entry = self.read().suites.get(suite)
        stored = reversed(entry.freezes.values()) if entry else ()
        documents = [validate_document(value, name=f"a freeze in {self.name}") for value in stored]
        return [document for document in documents if isinstance(document, Evidence)]

    def _content(self, path: str) -> bytes | None:
        return (self._store.read(path) or (None,))[0]

    def _put(self, path: str, content: bytes) -> None:
        if not self._store.write(path, content, replaces=None):
            self._swap(path, lambda _: content)

    def _kept(self, run_id: str) -> RedactedReport | None:
        path = _path("runs", run_id)
        content, name = self._content(path), f"{path} in {self.name}"
        if content and is_sealed(content):
            content = self.seal.open(content, name=name)
        report = content and parse_document(content, name=name)
        return report if isinstance(report, RedactedReport) else None

    def _parse(self, kind: type[_File], path: str, content: bytes | None) -> _File:
        if content is None:
            return kind()
        name = f"{path} in {self.name}"
        try:
            stored = parse_json(decode_text(content, name=name), name=name)
            return kind.model_validate(
                migrate(stored, kind.model_fields["format"].default, name=name)
            )
        except Refusal as refusal:
            raise LedgerUnavailable(
                f"{refusal} The ledger was left as it is. Restore it if it is damaged."
            ) from None
        except ValidationError as error:
            raise LedgerUnavailable(
                f"{name} is damaged, or from a newer version ({describe_problems(error)[0]}). "
                "It was left as it is. Restore it, or upgrade."
            ) from None

    def _swap(self, path: str, changed: Callable[[bytes | None], bytes | None]) -> None:
        def attempt() -> bool:
            content, version = self._store.read(path) or (None, None)
            wanted = changed(content)
            if wanted is None or wanted == content:
                return True
            return self._store.write(path, wanted, replaces=version)

        if attempt():
            return
        from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_random_exponential

        if not Retrying(
            stop=stop_after_attempt(MAX_ROUNDS),
            retry=retry_if_result(lambda is_stored: not is_stored),
            wait=wait_random_exponential(0.02, max=2),
            retry_error_callback=lambda _: False,
        )(attempt):
            raise LedgerUnavailable(f"Other runs keep changing {self.name}. Try again later.")


def _path(folder: str, run_id: str) -> str:
    # An id can come from a file, and must not lead out of the folder.
    return f"{folder}/{re.sub(r'[^A-Za-z0-9-]', '_', run_id)}.json"
