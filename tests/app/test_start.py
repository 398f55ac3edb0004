import subprocess
import sys

import pytest

HELP = """
import contextlib, sys
from mlmoc_app.cli.main import script
with contextlib.suppress(SystemExit):
    script()
print(*{"numpy", "pandas"} & sys.modules.keys(), file=sys.stderr)
"""


@pytest.mark.parametrize("command", ["", "run", "fetch", "batch", "search", "mark", "serve"])
def test_help_loads_no_scientific_library(command):
    call = [sys.executable, "-c", HELP, *command.split(), "--help"]
    done = subprocess.run(call, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"usage: mlmoc {command}")
    assert done.stderr.split() == []
