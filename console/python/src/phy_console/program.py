"""Finds the phy-console program."""

import os
import shutil
from pathlib import Path


def find() -> Path:
    """The program that PHY_CONSOLE names, or else `phy-console` on the path."""
    named = os.environ.get("PHY_CONSOLE")
    found = shutil.which(named or "phy-console")
    if found:
        return Path(found).absolute()
    if named:
        raise FileNotFoundError(f"PHY_CONSOLE is {named!r}, which is not a program that can be run")
    raise FileNotFoundError("phy-console is not on the path. Install it, or set PHY_CONSOLE to its file")
