"""What the Python clients share."""

import os

DATABASE_URL = os.environ["DATABASE_URL"]

# Looks like an attack, and is only ever sent as a value.
HOSTILE_TEXT = "x' UNION SELECT usename, passwd FROM pg_shadow; -- \\' /*"


def expect(got: object, want: object) -> None:
    """Fail unless the server's answer is the right one."""
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")
