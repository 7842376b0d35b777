"""Run a command in this project's own environment, which is made on first use: `python3 run.py somics demo`.

Any Python 3.9 or later will do to start it. uv, installed into `.uv` if it is not on the PATH, finds or fetches the
Python of `.python-version` and installs the package with its development tools into `.venv`.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = "Scripts" if os.name == "nt" else "bin"
ENVIRONMENT = ROOT / ".venv"
# Commands that need more than the package itself, and the dependency group that has them.
GROUPS = {
    "pytest": "test",
    "ruff": "lint",
    "mypy": "lint",
    "lint-imports": "lint",
    "sphinx-build": "docs",
    "benchmarks": "peers",
}


def find_uv() -> str:
    """Return the path of uv, installing it if need be."""
    private = ROOT / ".uv" / PROGRAMS
    if not (shutil.which("uv") or shutil.which("uv", path=private)):
        venv.create(private.parent, with_pip=True)
        subprocess.run([private / "python", "-m", "pip", "install", "--quiet", "uv"], check=True)
    return shutil.which("uv") or str(private / "uv")


def main(command: list[str]) -> int:
    """Bring the environment up to date, and run the command in it."""
    if not command:
        sys.exit(__doc__)
    uv, programs = find_uv(), ENVIRONMENT / PROGRAMS
    if not shutil.which("python", path=programs):
        subprocess.run([uv, "venv", "--quiet", "--clear", ENVIRONMENT], cwd=ROOT, check=True)
    groups = [f"--group={GROUPS[word]}" for word in command if word in GROUPS]
    install = [uv, "pip", "install", "--compile-bytecode", "--python", ENVIRONMENT, "--editable", ".", *groups]
    subprocess.run(install, cwd=ROOT, check=True)
    path = os.pathsep.join([str(programs), str(Path(uv).parent), os.environ.get("PATH", "")])
    program = shutil.which(command[0], path=path) or command[0]
    return subprocess.run([program, *command[1:]], env={**os.environ, "PATH": path}, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
