"""The terminal: `flask phpclaw …`, or the `phpclaw` script.

Every `flask` command imports this package, so it loads nothing until one of ours runs.
"""

from phpclaw_admin.cli.group import phpclaw

__all__ = ["main", "phpclaw"]


def main() -> None:
    # On Windows click would expand `--site *` to the names of files.
    phpclaw(prog_name="phpclaw", windows_expand_args=False)
