"""A real PostgreSQL of a test's own, on loopback, which asks every login for its password."""

import glob
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

OWNER = "keeper"
_SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 150
fsync = {fsync}
"""
# With one backend for each login, its clients are sure to share it.
_POOLER = """
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {users}
pool_mode = transaction
default_pool_size = 1
log_connections = 0
log_disconnections = 0
"""


def password_for(login):
    return f"pässword of {login}"


def _programs():
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    assert found, "install PostgreSQL, or put its initdb on PATH"
    return Path(found).resolve().parent


class Server:
    def __init__(self, folder, fsync):
        self.folder, self.data = folder, folder / "data"
        # PostgreSQL refuses to run as root.
        nobody = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if nobody else {}
        if nobody:
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        self.port = _free_port()
        (folder / "password").write_text(password_for("postgres"), "utf-8")
        options = (
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C",
            "--auth=scram-sha-256",
            "--username=postgres",
        )
        self.run(_programs() / "initdb", *options, f"--pwfile={folder / 'password'}", self.data)
        self.configure(_SETTINGS.format(fsync=fsync) + f"port = {self.port}")
        self._databases = 0

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self.account)
        assert done.returncode == 0, done.stdout + done.stderr

    def configure(self, lines):
        with open(self.data / "postgresql.conf", "a") as settings:
            settings.write(lines + "\n")

    @property
    def is_running(self):
        return (self.data / "postmaster.pid").exists()

    def start(self):
        if not self.is_running:
            self.run(_programs() / "pg_ctl", "start", "--wait", "-D", self.data, "-l", self.folder / "log")

    def crash(self):
        """With no checkpoint, so that the next start recovers from the log."""
        if self.is_running:
            self.run(_programs() / "pg_ctl", "stop", "--wait", "--mode=immediate", "-D", self.data)

    def url(self, login, database):
        return f"postgresql://{login}@127.0.0.1:{self.port}/{database}"

    def connect(self, login, database, autocommit=True):
        return psycopg.connect(self.url(login, database), password=password_for(login), autocommit=autocommit)

    def as_superuser(self, *statements):
        with self.connect("postgres", "postgres") as connection:
            for statement in statements:
                connection.execute(statement)

    def add_login(self, login, powers=""):
        self.as_superuser(f"CREATE ROLE \"{login}\" LOGIN {powers} PASSWORD '{password_for(login)}'")

    def new_database(self):
        self._databases += 1
        self.as_superuser(f"CREATE DATABASE team{self._databases} OWNER {OWNER}")
        return Database(self, f"team{self._databases}")


class Database:
    def __init__(self, server, name):
        self.server, self.name = server, name

    def url(self, login):
        return self.server.url(login, self.name)

    def connect(self, login, **options):
        return self.server.connect(login, self.name, **options)

    def query(self, login, statement, *values):
        with self.connect(login) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []

    def bodies(self):
        """All that any record says, as the superuser sees it."""
        return b"".join(
            body or b"" for (body,) in self.query("postgres", "SELECT body FROM ctx_team.records")
        )


@contextmanager
def behind_pgbouncer(database, logins):
    """The same database, whose `url` leads through a real PgBouncer in transaction mode."""
    server = database.server
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    assert program, "install PgBouncer"
    port, users, settings = _free_port(), server.folder / "users.txt", server.folder / "pgbouncer.ini"
    users.write_text("".join(f'"{login}" "{password_for(login)}"\n' for login in logins), "utf-8")
    settings.write_text(_POOLER.format(server_port=server.port, port=port, users=users))
    pooled = Database(server, database.name)
    pooled.url = lambda login: f"postgresql://{login}@127.0.0.1:{port}/{database.name}"
    with subprocess.Popen([program, settings], stderr=subprocess.PIPE, text=True, **server.account) as pooler:
        try:
            assert any("process up" in line for line in pooler.stderr)
            yield pooled
        finally:
            pooler.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_server(logins, fsync="off"):
    """Its owner is no superuser, as at a hosting provider. A crash of the server alone needs no fsync."""
    with tempfile.TemporaryDirectory(prefix="ctx-postgres-") as folder:
        server = Server(Path(folder), fsync)
        try:
            server.start()
            server.add_login(OWNER, "CREATEROLE")
            for login in logins:
                server.add_login(login)
            yield server
        finally:
            server.crash()
