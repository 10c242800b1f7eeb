"""A real PostgreSQL on loopback."""

import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import psycopg
from dbos import DBOS

from core.store.database import Store
from tests import needs
from tests.gateway import free_port
from tests.world import word

# The data must outlive the server's crash, but not the machine's, and is too little to vacuum or compile for.
SETTINGS = {
    "fsync": "off",
    "full_page_writes": "off",
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "wal_init_zero": "off",
    "autovacuum": "off",
    "jit": "off",
    "shared_buffers": "16MB",
}


class PostgreSQL:
    def __init__(self, folder):
        assert needs.find("initdb"), "PostgreSQL is missing: `python3 -m tests.needs` fetches it"
        self.programs = Path(needs.find("initdb")).parent
        self._folder, self._port = folder, free_port()
        self._user = needs.database_user()
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=sitrep", "--encoding=UTF8", "--locale=C")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        options += "".join(f" -c {name}={value}" for name, value in SETTINGS.items())
        self._run("pg_ctl", "start", "-l", f"{self._folder}/log", "-o", options)

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "-m", "immediate")

    def url(self, database="postgres"):
        return f"postgresql://sitrep@127.0.0.1:{self._port}/{database}"

    def new_database(self, template="template1"):
        with psycopg.connect(self.url(), autocommit=True) as admin:
            quickly = "STRATEGY file_copy" if admin.info.server_version >= 150000 else ""
            admin.execute(f"CREATE DATABASE {(name := word())} TEMPLATE {template} {quickly}")
        return self.url(name)

    def migrated_database(self):
        """A copy, since making the tables would be half of most tests' work."""
        return self.new_database(self._template)

    @cached_property
    def _template(self):
        with closing(Store(url := self.new_database())) as store:
            store.migrate()
        DBOS.migrate(url)
        return url.rpartition("/")[2]

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self._folder, check=True, timeout=120, stdout=subprocess.DEVNULL
        )


@contextmanager
def postgresql():
    # Not in pytest's tmp_path, which only its owner can enter.
    with tempfile.TemporaryDirectory() as folder:
        server = PostgreSQL(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
