"""Public data sets, which are no part of the project. `SYSTEM1_TEST_DATA` names their folder."""

import os
from pathlib import Path

import pytest

_FOLDER = os.environ.get("SYSTEM1_TEST_DATA", "")
DATA = Path(_FOLDER).resolve()
needs_public_data = pytest.mark.skipif(not _FOLDER, reason="SYSTEM1_TEST_DATA is not set")
