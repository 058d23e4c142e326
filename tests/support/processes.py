"""The real `phpclaw` script, run as a user would run it."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import requests

from tests.support.servers import wait_until

SCRIPTS = Path(sys.executable).parent


class Terminal:
    """Commands share the data folder `home`, and run in the folder above it."""

    def __init__(self, home, **env):
        self.home = Path(home)
        self.home.parent.mkdir(parents=True, exist_ok=True)
        self.program = [str(SCRIPTS / "phpclaw")]
        # As on a user's machine: output is buffered, and bytecode is kept.
        usual = {"PYTHONUNBUFFERED": "", "PYTHONDONTWRITEBYTECODE": ""}
        self.env = {**os.environ, **usual, "PHPCLAW_HOME": str(home), **env}

    def start(self, *arguments, **options):
        command = [*self.program, *map(str, arguments)]
        return subprocess.Popen(command, **{"env": self.env, "cwd": self.home.parent} | options)

    def run(self, *arguments, input="", **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.start(*arguments, encoding="utf-8", **pipes | options) as process:
            try:
                output = process.communicate(input or "", timeout=240)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    def ok(self, *arguments, **options):
        """The stdout of a command that must succeed."""
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def serve(self, *options, port=0, command="serve"):
        return ServerProcess(self, [command, *options], port)


class ServerProcess:
    """`serve` or `demo` on a free loopback port, which it keeps when started again."""

    def __init__(self, terminal, arguments, port):
        self.terminal, self.arguments, self.port = terminal, arguments, port
        self._folder = Path(tempfile.mkdtemp(prefix="server-", dir=terminal.home.parent))

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        with (self._folder / "stdout").open("w") as stdout, (self._folder / "stderr").open("a") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.process = self.terminal.start(
                *self.arguments, "--port", self.port, start_new_session=True, **streams
            )
        self.pid = self.process.pid
        try:
            found = wait_until(self._address, "the server's address", 180)
            self.url, self.port = found[0], int(found[1])
            requests.get(f"{self.url}/healthz", timeout=120)
        except BaseException:
            self.kill()
            raise
        return self

    def _address(self):
        assert self.process.poll() is None, self.log()
        return re.search(r"http://127\.0\.0\.1:(\d+)", self.output())

    def output(self):
        return (self._folder / "stdout").read_text()

    def log(self):
        return (self._folder / "stderr").read_text()

    def workers(self):
        """Their process ids."""
        return [int(pid) for pid in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()]

    def stop(self):
        """Gracefully. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(120)

    def kill(self):
        """With its workers, which are the only others in its process group."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()
