"""The folder that holds an installation's files."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from judges.core.paths import typed_path


def find_home() -> Path:
    """The home, created private to its user on first use."""
    named = os.environ.get("EVALSITE_HOME")
    home = typed_path(named) if named else platformdirs.user_data_path("evalsite")
    if not (home / "secret-key").exists():
        home.mkdir(parents=True, exist_ok=True)
        home.chmod(0o700)
    return home.resolve()


def secret_key(home: Path) -> str:
    """The home's key, generated once however many processes start together."""
    path = home / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            path.hardlink_to(draft.name)
    return path.read_text()
