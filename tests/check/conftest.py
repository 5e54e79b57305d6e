import pytest

from support.clones import Clone, hooked_files


@pytest.fixture
def clone(scratch):
    return Clone(scratch, hooked_files())


@pytest.fixture
def outside(tmp_path_factory):
    """A folder that a guard can write to, and that outlasts its cases."""
    return tmp_path_factory.mktemp("outside")
