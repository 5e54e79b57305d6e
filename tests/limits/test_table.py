import pkgutil
import re
from pathlib import Path

import system1_action
from support.limits import CONSTANTS

PACKAGE = Path(system1_action.__file__).parent


def test_the_table_gives_each_constant_s_value():
    assert [(name, pkgutil.resolve_name(name)) for name, _ in CONSTANTS] == CONSTANTS


def test_every_limit_in_bytes_is_in_the_table():
    declared = {
        ".".join([*path.relative_to(PACKAGE.parent).with_suffix("").parts, name])
        for path in PACKAGE.rglob("*.py")
        for name in re.findall(r"^(MAX_\w*BYTES) =", path.read_text(), re.MULTILINE)
    }
    assert declared and declared <= dict(CONSTANTS).keys()
