"""shell_exec: one allowed program, without a shell, in the workspace."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from phpclaw_admin.tools.base import Proposal, Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import DOWNLOAD, HIDDEN, ID, LISTING, N_, Result, ToolError
from phpclaw_admin.tools.workspace.changes import require_person_for_php
from phpclaw_admin.tools.workspace.commands import Command, vet
from phpclaw_admin.tools.workspace.downloads import new_download, reference_to
from phpclaw_admin.tools.workspace.paths import MIB

MAX_SECONDS = 5.0
SHOWN_BYTES = 8192
MAX_OUTPUT_BYTES = 4 * MIB
_SHOWN_ERROR_BYTES = 1024
#: Nothing is inherited, because this console's own environment holds its keys.
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LC_ALL": "C.UTF-8"}


class ShellExec(Tool):
    name = "shell_exec"
    title = N_("Command")
    fields = {
        "exit_code": ID,
        "stdout": LISTING(N_("Output")),
        "stderr": LISTING(N_("Errors")),
        "output_path": HIDDEN,
        "download": DOWNLOAD(N_("The whole output")),
    }
    description = (
        "Run one allowed command in the workspace on this console's machine. "
        "There is no shell: no pipes, quotes or wildcards."
    )
    params = (Text("command", "A program and its arguments, as ls -l", required=True, max_length=1000),)
    keywords = ("run command", "shell", "terminal", "disk space", "uptime", "hostname", "list files")
    effect = "change"
    opt_in = True

    def propose(self, arguments: Arguments, context: ToolContext) -> Proposal | None:
        command, _ = _prepare(arguments, context)
        if command.only_reads:
            return None
        return Proposal(f"Run {command.words[0]} in {context.workspace.root}", " ".join(command.words))

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        command, executable = _prepare(arguments, context)
        if not command.only_reads:
            for path in command.paths:
                require_person_for_php(path, context)
        context.workspace.root.mkdir(parents=True, exist_ok=True)
        with TemporaryFile() as stdout, TemporaryFile() as stderr:
            exit_code = _execute(executable, command.words, context.workspace.root, stdout, stderr)
            # Scrubbed before it is cut, since half of a secret would no longer be recognised.
            output, errors = (context.site.scrub(_text_of(stream)).encode() for stream in (stdout, stderr))
        data = {
            "command": " ".join(command.words),
            "exit_code": exit_code,
            "stdout": output[:SHOWN_BYTES].decode(errors="ignore"),
            "stderr": errors[:_SHOWN_ERROR_BYTES].decode(errors="ignore"),
        }
        result = Result(data, {"mode": "exec", "truncated": len(output) > SHOWN_BYTES})
        if len(output) > SHOWN_BYTES:
            saved = new_download(context.workspace.downloads, "output.txt")
            saved.write_bytes(output)
            result.data.update(output_path=str(saved), download=reference_to(saved))
            result.warn(
                "OUTPUT_TRUNCATED", f"stdout is cut at {SHOWN_BYTES:,} bytes; output_path has it all."
            )
        return result


def _prepare(arguments: Arguments, context: ToolContext) -> tuple[Command, str]:
    command = vet(arguments["command"], context.workspace)
    executable = shutil.which(command.words[0], path=_ENVIRONMENT["PATH"])
    if executable is None or not Path(executable).is_absolute():
        raise ToolError("COMMAND_NOT_FOUND", f"{command.words[0]} is not installed on this machine.")
    return command, executable


def _execute(executable: str, words: list[str], folder: Path, stdout: IO[bytes], stderr: IO[bytes]) -> int:
    deadline = time.monotonic() + MAX_SECONDS
    with subprocess.Popen(
        words,
        executable=executable,
        cwd=folder,
        env=_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    ) as process:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.02)
                if sum(os.fstat(stream.fileno()).st_size for stream in (stdout, stderr)) > MAX_OUTPUT_BYTES:
                    raise ToolError(
                        "OUTPUT_TOO_LARGE", f"{words[0]} wrote over {MAX_OUTPUT_BYTES // MIB} MiB."
                    )
                if process.returncode is not None:
                    return process.returncode
                if time.monotonic() > deadline:
                    raise ToolError(
                        "COMMAND_TIMEOUT", f"{words[0]} was stopped after {MAX_SECONDS:g} seconds."
                    )
        finally:
            # Its children end with it.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _text_of(stream: IO[bytes]) -> str:
    stream.seek(0)
    return stream.read().decode(errors="replace")
