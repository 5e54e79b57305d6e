"""Where a user's subject runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class SubjectHost:
    folder: Path
    """The subject's working folder. It and its `src` lead the import path."""
    import_paths: Sequence[Path] = ()
    """Further places to import from, such as the target of `pip install --target`."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The caller's variables. Only a short list of harmless ones reaches the subject."""
    log: Path | None = None
    """Receives the subject's output, which can quote cases. None discards it."""
