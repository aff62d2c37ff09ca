"""Writes through libpq to whichever of PGHOST's servers is the primary, until told to stop."""

import time

import psycopg


def write_until_stopped() -> None:
    """Raise if there is no primary, or if it goes away."""
    with psycopg.connect(target_session_attrs="read-write", autocommit=True) as connection:
        while connection.execute("INSERT INTO beats SELECT 'libpq' FROM going").rowcount > 0:
            time.sleep(0.005)


while True:
    try:
        write_until_stopped()
        break
    except psycopg.OperationalError:
        time.sleep(0.05)
