import os
import subprocess
import sys

from tests.support.places import ROOT


def run(*words, cwd=None, **variables):
    environment = {**os.environ, **variables}
    return subprocess.run(
        [*map(str, words)], cwd=cwd, env=environment, capture_output=True, text=True, timeout=900
    )


def succeed(*words, **options):
    result = run(*words, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def installed(folder, *what):
    """The command, from a new virtual environment in `folder`."""
    succeed(sys.executable, "-m", "venv", folder / "venv")
    succeed(folder / "venv/bin/pip", "install", "--quiet", *what, cwd=folder, PYTHONPATH="")
    return folder / "venv/bin/swaygate"


def wheel_in(folder):
    succeed(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("swaygate-*.whl"))
