"""Running Python in a fresh process, for what depends on imports and the environment."""

import os
import subprocess
import sys
import textwrap


def run_python(code, *arguments, cwd=None, **environment):
    """What the code prints. It must succeed."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMRPY_DEVICE"}
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(
        command, env=inherited | environment, cwd=cwd, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
