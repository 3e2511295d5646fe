"""Set up a private environment beside this file, then run something in it.

python run.py demo           fit the diabetes data and write diabetes.png
python run.py test [...]     run the tests; further arguments go to pytest
python run.py lint           check style, types and the order of imports
python run.py docs           build the manual as a site, in site/
python run.py notebooks      run the notebooks; --save keeps their new outputs
python run.py bench NAME     run benchmarks/NAME.py; further arguments go to it
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = (ROOT / ".python-version").read_text().strip()
HOME = ROOT / f".venv-{VERSION}"
SCRIPTS = HOME / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / "python"


def interpreter():
    """The Python that .python-version names, which need not be the one that runs this file."""
    if sys.version.startswith(f"{VERSION}."):
        return sys.executable
    missing = f"This needs Python {VERSION}. Install it, so that python{VERSION} is on the PATH."
    return shutil.which(f"python{VERSION}") or sys.exit(missing)


def install(extra):
    """Install the package with an extra, unless that is done and its requirements are the same."""
    stamp = HOME / f"installed-{extra}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {HOME.name}, which takes a minute or two.", file=sys.stderr)
    if not any(SCRIPTS.glob("pip*")):
        subprocess.run([interpreter(), "-m", "venv", HOME], cwd=ROOT, check=True)
    target = f".[{extra}]" if extra else "."
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "-e", target], cwd=ROOT, check=True)
    stamp.write_text(wanted)


def main(task="", *rest):
    name, *more = rest or [""]
    tasks = {
        "demo": ("", [[PYTHON, "examples/diabetes.py"]]),
        "test": ("test", [[PYTHON, "-m", "pytest", "-n", "auto", "--dist", "worksteal", *rest]]),
        "lint": (
            "dev",
            [
                [SCRIPTS / "ruff", "check"],
                [SCRIPTS / "ruff", "format", "--check"],
                [SCRIPTS / "mypy"],
                [SCRIPTS / "lint-imports"],
            ],
        ),
        "docs": ("dev", [[PYTHON, "-m", "sphinx", "--quiet", "--fail-on-warning", "docs", "site"]]),
        "notebooks": ("dev", [[PYTHON, "notebooks/execute.py", *rest]]),
        "bench": ("bench", [[PYTHON, f"benchmarks/{name}.py", *more]]),
    }
    if task not in tasks:
        sys.exit(__doc__)
    extra, commands = tasks[task]
    install(extra)
    for command in commands:
        if status := subprocess.run(command, cwd=ROOT).returncode:
            sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
