"""Which code this is, exactly."""

import hashlib
from functools import cache
from pathlib import Path

from rugosity.core.version import VERSION


@cache
def build_id() -> str:
    """The version, and a hash of the code, since two checkouts of one version may give other numbers."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(source.read_text("utf-8").encode())
    return f"{VERSION}+{digest.hexdigest()[:8]}"
