"""Public data sets, which are no part of the project. `SYSTEM1_TEST_DATA` names their folder."""

import os
from pathlib import Path

import pytest

_BESIDE_THE_CHECKOUT = Path(__file__).parents[3] / "shared/data"
DATA = Path(os.environ.get("SYSTEM1_TEST_DATA") or _BESIDE_THE_CHECKOUT).resolve()
needs_public_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is not here")
