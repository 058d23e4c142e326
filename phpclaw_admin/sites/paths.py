"""A site's owner controls its files, so a path found in them may not lead out of the site."""

import os
from pathlib import Path


def confined(path: str | Path, folder: Path) -> Path | None:
    """The path with its links followed, if that is inside `folder`. A relative path starts there."""
    if "\0" in str(path):
        return None
    resolved = Path(os.path.realpath(folder / path))
    return resolved if resolved.is_relative_to(os.path.realpath(folder)) else None
