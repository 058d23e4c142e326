"""What a tool declares, and what it is handed when it runs. Policy lives in the toolbox."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from phpclaw_admin.caller import Caller
from phpclaw_admin.sites.profile import SiteProfile
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.site import Part, Site
from phpclaw_admin.sites.spec import Kind
from phpclaw_admin.tools.history import History
from phpclaw_admin.tools.params import Arguments, Param
from phpclaw_admin.tools.personal import Personal, personal_fields
from phpclaw_admin.tools.results import Fields, JsonObject, Result, Shape

if TYPE_CHECKING:
    from phpclaw_admin.tools.edits.journal import Journal

DEFAULT_SHELL_ALLOWLIST = ("ls", "pwd", "df", "wc", "date", "uptime", "hostname", "whoami")
#: The most rows that a card's CSV holds.
MAX_TABLE_ROWS = 100_000


@dataclass(frozen=True)
class Example:
    prompt: str
    arguments: JsonObject = field(default_factory=dict)
    #: Capabilities that these arguments need, besides the tool's own.
    requires: Sequence[str] = ()
    #: It reads the site's files, so the site must have been added with its folder or a connector.
    needs_folder: bool = False
    #: Other ways to ask exactly this. They are understood when there is no model.
    also: Sequence[str] = ()


@dataclass(frozen=True)
class Proposal:
    """The exact change that a call would make, for a person to approve."""

    summary: str
    #: A unified diff, a command line or a request.
    detail: str = ""
    is_diff: bool = False
    #: For an edit of a site: the changes, each of which can be unticked, and what was left out and why.
    items: list[JsonObject] = field(default_factory=list)
    left_out: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Workspace:
    """This machine's side of a call. Folders may not exist yet."""

    root: Path
    #: Where this caller's ZIP files go.
    downloads: Path
    shell_allowlist: Sequence[str] = DEFAULT_SHELL_ALLOWLIST


@dataclass(frozen=True, kw_only=True)
class Window:
    """A stretch of all the rows that match a call, whatever page the call itself asked for."""

    #: A returned column, or None for the call's own order.
    sort: str | None = None
    descending: bool = False
    offset: int = 0
    limit: int = MAX_TABLE_ROWS


@dataclass
class Reading:
    """How far a list has come through a window, and what it has worked out for all its pages."""

    window: Window
    offset: int
    #: In the window's order: its rows, or their keys. Then how many rows match.
    found: tuple[Sequence[Any], int] | None = None


@dataclass(frozen=True)
class ToolContext:
    caller: Caller
    site: Site
    #: Connects on first use. All queries of one call share a read-only transaction.
    db: SiteReader
    workspace: Workspace
    #: In UTC, with its zone set.
    now: datetime
    #: JSON that lasts for one run, across a pause for approval.
    memo: JsonObject
    #: What earlier readings recorded of the site, if the console keeps that.
    history: History | None = field(default=None, kw_only=True)
    #: A person has just approved this very call.
    approved: bool = False
    #: Set while `pages` runs a list.
    reading: Reading | None = None
    #: What `warn` has gathered for a `SiteTool`'s result: each message, and its code.
    warnings: dict[str, str] = field(default_factory=dict)
    #: What was approved, and the keys of its items that the person unticked.
    proposal: Proposal | None = None
    unticked: frozenset[str] = frozenset()
    #: Where edits of this site are recorded.
    journal: "Journal | None" = None

    def warn(self, code: str, message: str) -> None:
        """For code that has no result at hand, such as a filter."""
        self.warnings[message] = code

    @property
    def as_of(self) -> datetime:
        """The moment that the site's data is from: now, or when its snapshot was taken."""
        taken = self.site.snapshot_at
        return min(self.now, taken.replace(tzinfo=taken.tzinfo or UTC)) if taken else self.now

    @property
    def profile(self) -> SiteProfile:
        return self.db.profile

    def site_time(self, moment: datetime) -> datetime:
        """The site's wall clock, as a naive datetime. A naive moment is taken to be that already."""
        return moment.astimezone(self.profile.timezone).replace(tzinfo=None) if moment.tzinfo else moment


class Tool(ABC):
    """One instance serves every thread, so keep no state on it."""

    name: str
    #: The first sentence must stand alone: small models are sent only that.
    description: str
    #: What people call its results, and the types of the keys of `data`, for all modes together.
    title: str = ""
    fields: Fields = {}
    params: Sequence[Param] = ()
    #: Questions that the tool answers by itself. They become quick answers and Guide entries.
    examples: Sequence[Example] = ()
    #: The everyday words and phrases of questions that need this tool.
    keywords: Sequence[str] = ()
    #: A role needs one of these. With none, every chat user may run the tool.
    groups: Sequence[str] = ("system",)
    #: Capabilities needed besides `phpclaw_use_chat`.
    requires: Sequence[str] = ()
    #: The CMS it reads, or None for any.
    kind: Kind | None = None
    #: A `SiteProfile` feature that the site must have.
    feature: str | None = None
    #: What it works on: one site and nothing else, or this machine and what can be reached from it.
    target: Literal["site", "workspace"] = "workspace"
    effect: Literal["read", "change"] = "read"
    #: The parts of a site without which it cannot work.
    needs: Sequence[Part] = ()
    #: It only reads one site: it can address all sites, and a site's own users may run it.
    reads_site: bool = False
    #: It can change something, and so needs approval.
    changes: bool = False
    #: Absent unless `opt_in_tools` names it.
    opt_in: bool = False
    #: The argument that is a text of SQL, in which a value must be quoted.
    sql_argument: str | None = None
    #: Where a list's rows sit in `data`.
    rows_key: str = ""

    def __init_subclass__(cls) -> None:
        """A tool states `target` and `effect`, or `reads_site` and `changes`. The other pair follows."""
        stated = set(vars(cls))
        if "reads_site" in stated and "target" not in stated:
            cls.target = "site" if cls.reads_site else "workspace"
        if "changes" in stated and "effect" not in stated:
            cls.effect = "change" if cls.changes else "read"
        cls.changes = cls.effect != "read"
        if "reads_site" not in stated and stated & {"target", "effect"}:
            cls.reads_site = cls.target == "site" and not cls.changes

    @property
    def edits_site(self) -> bool:
        return self.changes and "api" in self.needs

    def shape_of(self, result: Result) -> Shape:
        """What the result is. Go by its `data` and `meta` alone: this is asked of stored results too."""
        meta = result.meta
        return Shape(
            self.title,
            self.fields,
            currency=str(meta.get("currency") or ""),
            as_of=meta.get("snapshot_date", ""),
            groundwork=meta.get("mode") == "schema",
        )

    def personal_in(self, arguments: JsonObject, envelope: JsonObject) -> Iterable[Personal]:
        """Where one site's answer to this call is personal. It is asked of stored results too."""
        shape = self.shape_of(Result(envelope["data"], envelope["meta"])) if envelope["success"] else Shape()
        return personal_fields(shape.fields)

    def is_pageable(self, arguments: Arguments) -> bool:
        """Whether `pages` can give all the rows of this call."""
        return False

    def pages(self, arguments: Arguments, context: ToolContext, window: Window) -> Iterator[Result]:
        """One result or more, which together hold the window's rows. Empty values sort last."""
        raise NotImplementedError

    def groups_on(self, kind: Kind) -> Sequence[str]:
        return self.groups

    def propose(self, arguments: Arguments, context: ToolContext) -> Proposal | None:
        """Describe the change that `run` would make, or return None if this call needs no approval."""
        if not self.changes:
            return None
        lines = (f"{name}: {arguments[name]}" for name in sorted(arguments.given))
        return Proposal(f"Run {self.name}", "\n".join(lines))

    @abstractmethod
    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        """Answer, or raise `ToolError`."""


def summary_of(tool: Tool) -> str:
    """What it does. The rest of its description is advice to a model."""
    return re.split(r"(?<=[.!?])\s", tool.description, maxsplit=1)[0]


def runnable_examples(tool: Tool, caller: Caller, sites: Sequence[Site] = ()) -> dict[int, Example]:
    """By their place among the tool's. One that would change something needs a model and an approval."""
    examples = () if tool.changes else tool.examples
    has_folder = not sites or any(site.folder or site.spec.connector_url for site in sites)
    return {
        place: each
        for place, each in enumerate(examples)
        if all(map(caller.can, each.requires)) and (has_folder or not each.needs_folder)
    }
