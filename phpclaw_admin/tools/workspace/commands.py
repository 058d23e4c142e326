"""Which command lines may run, and which of them only read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from phpclaw_admin.tools.base import Workspace
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.workspace.paths import MIB, Entry, locate
from phpclaw_admin.tools.workspace.visible import is_invisible, reveal

_METACHARACTERS = frozenset(";&|<>$`\\(){}[]*?!~#'\"")
_MAX_READ_BYTES = 32 * MIB
_BANNED = {
    "deletes or moves files": "rm rmdir unlink shred truncate dd mkfs mv rename ln link install",
    "changes permissions": "chmod chown chgrp chattr setfacl umask",
    "uses the network": "curl wget nc ncat netcat socat ssh scp sftp rsync ftp telnet ping dig nslookup nmap "
    "host ip ifconfig iptables netstat ss openssl",
    "controls processes": "kill killall pkill ps top nohup nice timeout setsid watch xargs exec strace gdb "
    "systemctl service reboot shutdown halt poweroff docker",
    "changes privileges": "sudo su doas pkexec runuser passwd chroot mount umount useradd usermod userdel",
    "schedules jobs": "cron crontab at batch systemd-run",
    "shows or changes the environment": "env printenv export set unset source",
    "is a shell or an interpreter": "sh bash dash ash zsh ksh csh tcsh fish busybox pwsh powershell cmd "
    "eval php php-cgi python pypy perl ruby node nodejs deno bun lua tclsh expect java awk gawk mawk sed",
    "walks whole disks": "find du",
}


@dataclass(frozen=True)
class _Reader:
    """The ways of calling a program that change nothing and open only the paths given."""

    #: A regular expression for one option.
    options: str
    #: Options whose value, a number, is the next word.
    counts: tuple[str, ...] = ()
    operands: Literal["none", "format", "paths", "files", "pattern and files"] = "none"


_HEAD_OR_TAIL = _Reader(
    r"-[qv]+|-[nc]?[0-9]+|-[nc][-+][0-9]+|--(lines|bytes)=[-+]?[0-9]+", ("-n", "-c"), "files"
)
_READERS = {
    "ls": _Reader(r"-[1aAdFghiklnoprRsStX]+|--(all|almost-all|human-readable|recursive)", operands="paths"),
    "pwd": _Reader(r"-[LP]"),
    "df": _Reader(r"-[hHiklmPT]+|--(human-readable|inodes|total)", operands="paths"),
    "cat": _Reader(r"-[AbEnsTv]+|--number", operands="files"),
    "head": _HEAD_OR_TAIL,
    "tail": _HEAD_OR_TAIL,
    "grep": _Reader(
        r"-[cEFhHilLnoqsvwx]+|-[ABCm][0-9]+|--(count|ignore-case|line-number)",
        ("-A", "-B", "-C", "-m"),
        "pattern and files",
    ),
    "wc": _Reader(r"-[clLmw]+|--(bytes|chars|lines|words)", operands="files"),
    "date": _Reader(r"-[uR]+|-I[a-z]*|--(utc|iso-8601(=[a-z]+)?)", operands="format"),
    "uptime": _Reader(r"-[ps]|--(pretty|since)"),
    "hostname": _Reader(r"-[fs]|--(fqdn|short)"),
    "whoami": _Reader(r"--version"),
}


@dataclass(frozen=True)
class Command:
    words: list[str]
    #: Everything in the arguments that the program might take for a path.
    paths: list[Entry]

    @property
    def only_reads(self) -> bool:
        return self.words[0] in _READERS


def vet(line: str, workspace: Workspace) -> Command:
    """Raise COMMAND_REFUSED unless the line may run."""
    words = line.split()
    try:
        _vet_characters(line)
        _vet_program(words[0], workspace)
        reader = _READERS.get(words[0])
        paths = _reader_paths(reader, words, workspace) if reader else _possible_paths(words, workspace)
        return Command(words, list(paths))
    except ToolError as refusal:
        details = {"cmd_name": reveal(words[0]), "reason": refusal.code.lower(), "file": None}
        raise ToolError("COMMAND_REFUSED", str(refusal), **details | refusal.details) from None


def _vet_characters(line: str) -> None:
    for character in line:
        if character in _METACHARACTERS or is_invisible(character):
            message = f"There is no shell, so {character!r} cannot be used. Send one program and plain words."
            raise ToolError("METACHARACTER", message)


def _vet_program(program: str, workspace: Workspace) -> None:
    family = re.sub(r"[-0-9.]+$", "", PurePosixPath(program).name.lower()).partition(".")[0]
    for reason, names in _BANNED.items():
        if family in names.split():
            raise ToolError("BANNED", f"{program} {reason}, so it never runs.")
    if program not in workspace.shell_allowlist:
        allowed = list(workspace.shell_allowlist)
        raise ToolError("NOT_ALLOWED", f"{program} is not in shell_allowlist.", allowed_commands=allowed)


def _reader_paths(reader: _Reader, words: list[str], workspace: Workspace) -> Iterator[Entry]:
    operands = list(_operands(reader, words))
    if reader.operands == "pattern and files":
        operands = operands[1:]
    for operand in operands:
        if reader.operands == "format" and operand.startswith("+"):
            continue
        if reader.operands in ("none", "format"):
            raise ToolError("ARGUMENT", f"{words[0]} may not be given {operand}.")
        yield _path(operand, workspace, is_read=reader.operands != "paths")


def _operands(reader: _Reader, words: list[str]) -> Iterator[str]:
    remaining = iter(words[1:])
    for word in remaining:
        if word in reader.counts:
            if not re.fullmatch(r"[-+]?[0-9]+", next(remaining, "")):
                raise ToolError("OPTION", f"{word} must be followed by a number.")
        elif not word.startswith("-"):
            yield word
        elif not re.fullmatch(reader.options, word):
            raise ToolError("OPTION", f"{words[0]} may not be given the option {word}.")


def _possible_paths(words: list[str], workspace: Workspace) -> Iterator[Entry]:
    """An unknown program may find a path in a word, after `=`, in a list, or glued to a short option."""
    for word in words[1:]:
        for piece in re.split("[=,:@]", word):
            letters = re.match("-[A-Za-z0-9]+", piece)
            starts = range(letters.end() + 1) if letters else [0]
            yield from (_path(piece[start:], workspace) for start in starts)
        if any(separator in word for separator in "=,@") and ":" not in word:
            yield _path(word, workspace)


def _path(written: str, workspace: Workspace, *, is_read: bool = False) -> Entry:
    try:
        entry = locate(workspace.root, written)
        if is_read:
            entry.read(_MAX_READ_BYTES)
    except ToolError as refusal:
        raise ToolError(refusal.code, str(refusal), file=written) from None
    return entry
