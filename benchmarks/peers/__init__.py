"""Other tools, as released, each in an environment of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from benchmarks.harness import Timing, timed

HERE = Path(__file__).parent
ENVIRONMENTS = Path(sys.prefix) / "peers"
PACKAGES = {
    "evaldata": ["evaldata==0.9.0"],
    "inspect": ["inspect-ai==0.3.299", "openai==3.77.0"],
}


def run(peer: str, folder: Path, *arguments: object, env: Mapping[str, str] = {}) -> Timing:
    """Time the peer's script. It gets no provider's key but those in `env`, and an empty home."""
    clean = {"PATH": os.environ["PATH"], "HOME": str(folder), **env}
    return timed([_python(peer), HERE / f"with_{peer}.py", *arguments], folder, clean)


def _python(peer: str) -> Path:
    environment = ENVIRONMENTS / "+".join(PACKAGES[peer])
    python, done = environment / "bin/python", environment / "installed"
    if not done.exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run(
            [*uv, "venv", "--clear", "--python", sys.executable, environment], check=True
        )
        install = ["pip", "install", "--compile-bytecode", "--python", str(python), *PACKAGES[peer]]
        subprocess.run([*uv, *install], check=True)
        done.touch()
    return python
