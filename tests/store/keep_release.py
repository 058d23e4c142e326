"""Run once for each release that changes the schema: `python -m tests.store.keep_release`."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from phpclaw_admin import __version__
from phpclaw_admin.operations.backup import create_backup
from phpclaw_admin.store.home import Home
from tests.support.stores import Store

KEPT = Path(__file__).parent / "kept"
KEY = "the key of the kept stores, which guards nothing"


def main():
    folder = KEPT / __version__
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Home(Path(scratch)))
        store.home.write_keys([KEY])
        with store.filled().chosen() as home:
            create_backup(home, folder / "backup.zip")
        with closing(sqlite3.connect(home.store_file)) as connection:
            (folder / "store.sql").write_bytes(("\n".join(connection.iterdump()) + "\n").encode())


if __name__ == "__main__":
    main()
