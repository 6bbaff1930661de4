"""The `seg` command, run as users run it."""

import subprocess
import sys
from pathlib import Path

SEG = Path(sys.executable).with_name("seg")


def seg(*arguments, status=0, cwd=None):
    result = subprocess.run([SEG, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)
    assert result.returncode == status, result.stderr
    return result


def refusal(*arguments, cwd=None):
    """The one line that a mistake gets."""
    (line,) = seg(*arguments, status=2, cwd=cwd).stderr.splitlines()
    assert line.startswith("Error: ")
    return line
