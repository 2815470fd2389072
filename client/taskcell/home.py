"""Where taskcell keeps its state."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    return Path(os.environ.get("TASKCELL_HOME") or platformdirs.user_state_dir("taskcell"))


def local_token_file(port: int, *, for_runner: bool = False) -> Path:
    """Where a broker with no configuration leaves a token for its own user.

    There is one for each port, so that whoever listens on another port is never sent it.
    """
    return home() / "tokens" / (f"{port}.runner" if for_runner else str(port))
