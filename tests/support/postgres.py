"""A PostgreSQL server of a test's own, on loopback. As a program, it runs a command with the URL of an empty
database in WEIR_TEST_POSTGRES."""

import itertools
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: int(path.parts[-3])).parent


class Postgres:
    """`durable=False` skips the syncs, which only a power loss could show."""

    def __init__(self, *, durable=False, parent=None):
        self.folder = Path(tempfile.mkdtemp(prefix="weir-postgres-", dir=parent))
        self.password = secrets.token_hex(12)
        self._numbers = itertools.count(1)
        # PostgreSQL refuses to run as root.
        self._as_user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)
        self._run("initdb", "-D", "data", "-U", "weir", "--pwfile=password", "--auth=md5", "--no-sync",
                  "--encoding=UTF8", "--no-locale")
        with open(self.folder / "data/postgresql.conf", "a") as settings:
            settings.write("listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\n")
            settings.write("" if durable else "fsync = off\nfull_page_writes = off\n")
        self.port = _free_port()
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-p {self.port}")

    def stop(self, mode="immediate"):
        """The default mode is a crash. "fast" is an orderly stop."""
        self._run("pg_ctl", "stop", "-D", "data", "-m", mode)

    def url(self, database, port=None):
        return f"postgres://weir:{self.password}@127.0.0.1:{port or self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"test{next(self._numbers)}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        self.sql(self.url("postgres"), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    @staticmethod
    def sql(url, statements):
        """What psql prints: a line for each row, with | between the columns."""
        return _output_of("psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statements, url).strip()

    def _run(self, program, *arguments):
        _output_of(program, *arguments, cwd=self.folder, **self._as_user)


def _output_of(program, *arguments, **options):
    done = subprocess.run([PROGRAMS / program, *arguments], text=True, capture_output=True,
                          env={"PATH": os.defpath}, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _free_port():
    """One below the range that the kernel hands out, so that nothing takes it while the server is down."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


if __name__ == "__main__":
    with Postgres() as postgres:
        database = {"WEIR_TEST_POSTGRES": postgres.new_database()}
        status = subprocess.call(sys.argv[1:], env=os.environ | database)
    sys.exit(status)
