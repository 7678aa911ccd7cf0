"""The program behind `make demo`."""

from __future__ import annotations

import itertools
import re
import sys

from tests.support.ansible import CHECKOUT
from tests.support.commands import run


def test_the_demo_drains_before_the_hooks_restores_after_the_undo_and_loses_no_request():
    output = run(sys.executable, "-m", "tests.demo", cwd=CHECKOUT).stdout
    stages = [stage for stage, _ in itertools.groupby(re.findall(r"^ +[0-9.]+s +(\w+)", output, re.M))]
    assert stages == ["notice", "drain", "hook", "over", "undo", "restore"]
    assert re.search(r"^[1-9][0-9]+ requests answered, 0 failed", output, re.M)
