"""Real MariaDB, MySQL, PostgreSQL and Redis servers, each on a free loopback port."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    """The path of an installed program; skips the test without it."""
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is not installed")


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """`stop` and `start` keep the data and the port, so a test can restart it."""

    user = None
    stop_signal = signal.SIGTERM

    def __enter__(self):
        self.port = free_port()
        # Not under pytest's folder: that is private to its user, and too long a path for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="phpclaw-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.install()
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def install(self):
        pass

    def is_ready(self):
        return is_listening(self.port)

    def start(self):
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, user=self.user, cwd=self.folder
            )
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), type(self).__name__)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(120)


class MariaDB(Server):
    """Its account `tester` may do anything, so that tests show that we write nothing even when allowed."""

    password = "tester-Pa55word"

    def __init__(self, *options):
        self.options = options

    def __exit__(self, *exception):
        # An orderly stop spends seconds on saving data that is about to be deleted.
        self.stop_signal = signal.SIGKILL
        super().__exit__(*exception)

    def _settings(self):
        root = ["--user=root"] if IS_ROOT else []
        # A starting server deletes every temporary table in its tmpdir, even another server's.
        folders = [f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *folders, "--innodb-log-file-size=16M", *root]

    def install(self):
        self.socket = self.folder / "db.sock"
        command = [program("mariadb-install-db"), *self._settings(), "--skip-test-db"]
        subprocess.run(
            [*command, "--auth-root-authentication-method=normal"], check=True, capture_output=True
        )

    def command(self):
        place = [f"--socket={self.socket}", f"--port={self.port}", "--bind-address=127.0.0.1"]
        quick = ["--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync", "--skip-name-resolve"]
        return [
            program("mariadbd"),
            *self._settings(),
            *place,
            *quick,
            "--max-connections=500",
            *self.options,
        ]

    def start(self):
        super().start()
        wait_until(self.socket.exists, "the server's socket")
        self.add_user("tester", self.password)

    def add_user(self, name, password, privileges="ALL ON *.*"):
        account = f"'{name}'@'127.0.0.1'"
        self.sql(f"CREATE USER IF NOT EXISTS {account} IDENTIFIED BY '{password}'")
        self.sql(f"GRANT {privileges} TO {account}")

    def client(self):
        return [program("mariadb"), "--no-defaults"]

    def sql(self, script, database=None):
        """Run SQL, text or bytes, as root. Return its output: tab-separated, without a header."""
        command = [*self.client(), f"--socket={self.socket}", "-uroot", "-N"]
        return _run_script([*command, "--default-character-set=utf8mb4", *filter(None, [database])], script)

    def create_database(self):
        name = f"db_{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return name

    def url(self, database):
        return f"mysql://tester:{self.password}@127.0.0.1:{self.port}/{database}"


class MySQL(MariaDB):
    """Oracle's server, 5.7 or later. It has no TLS unless it is given a certificate."""

    def _program(self, name):
        folder = os.environ.get("PHPCLAW_TEST_MYSQL")
        found = folder and shutil.which(name, path=folder)
        return found or pytest.skip("PHPCLAW_TEST_MYSQL does not name the folder of MySQL's programs")

    def _server(self):
        quick = ["--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--skip-log-bin"]
        small = ["--performance-schema=0", "--innodb-use-native-aio=0", "--loose-mysqlx=0"]
        server = Path(self._program("mysqld"))
        # Some builds do not find their own error messages.
        if (messages := server.parents[1] / "share/mysql").is_dir():
            small.append(f"--lc-messages-dir={messages}")
        return [server, *self._settings(), *quick, *small, "--loose-auto-generate-certs=0"]

    def client(self):
        # As in WordPress's own sessions, whose tables have dates of zero.
        return [
            self._program("mysql"),
            "--no-defaults",
            "--init-command=SET sql_mode = 'STRICT_TRANS_TABLES'",
        ]

    def install(self):
        self.socket = self.folder / "db.sock"
        subprocess.run([*self._server(), "--initialize-insecure"], check=True, capture_output=True)

    def command(self):
        place = [f"--socket={self.socket}", f"--port={self.port}", "--bind-address=127.0.0.1"]
        return [*self._server(), *place, "--skip-name-resolve", "--max-connections=500", *self.options]


class PostgreSQL(Server):
    password = "tester-Pa55word"
    user = "postgres" if IS_ROOT else None
    stop_signal = signal.SIGINT

    def __enter__(self):
        program("initdb")
        super().__enter__()
        self.sql(f"ALTER ROLE tester PASSWORD '{self.password}'")
        return self

    def install(self):
        options = [
            "-U",
            "tester",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "--auth-local=trust",
            "--auth-host=scram-sha-256",
        ]
        command = [program("initdb"), "--no-sync", "-D", "data", *options]
        subprocess.run(command, check=True, capture_output=True, user=self.user, cwd=self.folder)

    def command(self):
        place = ["-h", "127.0.0.1", "-p", str(self.port), "-k", str(self.folder)]
        return [program("postgres"), "-D", "data", *place, "-c", "fsync=off"]

    def _address(self):
        return ["-h", str(self.folder), "-p", str(self.port), "-U", "tester"]

    def is_ready(self):
        return (
            subprocess.run([program("pg_isready"), "-q", *self._address(), "-d", "postgres"]).returncode == 0
        )

    def sql(self, script, database="postgres"):
        options = ["-X", "-q", "-A", "-t", "-F", "\t", "-v", "ON_ERROR_STOP=1"]
        return _run_script([program("psql"), *self._address(), *options, database], script)

    def create_database(self):
        name = f"db_{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE DATABASE {name}")
        return name

    def url(self, database):
        return f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/{database}"


class Redis(Server):
    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"


def _run_script(command, script):
    done = subprocess.run(
        command, input=script.encode() if isinstance(script, str) else script, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="replace").strip()
