"""Imports the project's modules from its copy, however an editable install points to them."""

import sys
import sysconfig
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


class CopyFinder:
    """Goes first in `sys.meta_path`, and corrects what the other finders find."""

    def __init__(self, copies: Mapping[str, str]) -> None:
        """`copies` gives the copy of each of the user's folders."""
        self._copies = copies

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] == "system1_action":
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (
            each.find_spec(name, path, target) for each in others if hasattr(each, "find_spec")
        )
        spec = next(filter(None, specs), None)
        if spec and spec.has_location and (copy := self._copy_of(str(spec.origin))):
            return spec_from_file_location(name, copy)
        return spec

    def _copy_of(self, origin: str) -> Path | None:
        if "/site-packages/" in origin or origin.startswith(_STANDARD_LIBRARY):
            return None
        file = Path(origin).resolve()
        if any(map(file.is_relative_to, self._copies.values())):
            return None
        for real, copy in self._copies.items():
            if file.is_relative_to(real) and (found := copy / file.relative_to(real)).is_file():
                return found
        return None
