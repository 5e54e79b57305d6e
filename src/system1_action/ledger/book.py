"""Reading and updating a ledger, the same in a folder and on a branch."""

import re
from collections.abc import Callable

from pydantic import ValidationError

from system1_action.core.errors import Refusal, describe_problems
from system1_action.core.files import decode_text, parse_json
from system1_action.core.migrations import migrate
from system1_action.ledger.index import Index
from system1_action.ledger.stores import LedgerUnavailable, Store
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.reports.storage import encode_document, parse_document, validate_document

INDEX_PATH = "ledger.json"
MAX_ROUNDS = 60


class Ledger:
    def __init__(self, store: Store) -> None:
        self.name = store.name
        self._store = store

    def read(self) -> Index:
        content, _ = self._store.read(INDEX_PATH) or (None, None)
        return self._parse(content)

    def update(self, change: Callable[[Index], None]) -> None:
        """Apply `change` to the newest index. It may run again, even after it took effect."""

        def changed(content: bytes | None) -> bytes:
            index = self._parse(content)
            change(index)
            return index.model_dump_json(indent=1).encode() + b"\n"

        self._swap(INDEX_PATH, changed)

    def keep(self, report: RedactedReport) -> None:
        """Store a run's records. The type has no field for a request id or for case text."""
        path, content = _records_path(report.run_id), encode_document(report)
        if not self._store.write(path, content, replaces=None):
            self._swap(path, lambda _: content)

    def kept(self, run_id: str) -> RedactedReport:
        path = _records_path(run_id)
        stored = self._store.read(path)
        report = stored and parse_document(stored[0], name=f"{path} in {self.name}")
        if not isinstance(report, RedactedReport):
            raise Refusal(f"{path} is missing from the ledger in {self.name}. Restore it.")
        return report

    def freezes(self, suite: str) -> list[Evidence]:
        """Newest first."""
        entry = self.read().suites.get(suite)
        stored = reversed(entry.freezes.values()) if entry else ()
        documents = [validate_document(value, name=f"a freeze in {self.name}") for value in stored]
        return [document for document in documents if isinstance(document, Evidence)]

    def _parse(self, content: bytes | None) -> Index:
        if content is None:
            return Index()
        name = f"{INDEX_PATH} in {self.name}"
        try:
            stored = parse_json(decode_text(content, name=name), name=name)
            return Index.model_validate(migrate(stored, Index().format, name=name))
        except Refusal as refusal:
            raise LedgerUnavailable(f"{refusal} The ledger was left as it is.") from None
        except ValidationError as error:
            raise LedgerUnavailable(
                f"{name} is damaged, or from a newer version ({describe_problems(error)[0]}). "
                "It was left as it is. Restore it, or upgrade."
            ) from None

    def _swap(self, path: str, changed: Callable[[bytes | None], bytes]) -> None:
        def attempt() -> bool:
            content, version = self._store.read(path) or (None, None)
            wanted = changed(content)
            return wanted == content or self._store.write(path, wanted, replaces=version)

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


def _records_path(run_id: str) -> str:
    # An id can come from a file, and must not lead out of the folder.
    return f"runs/{re.sub(r'[^A-Za-z0-9-]', '_', run_id)}.json"
