"""An administrator's rules for a site: the places hidden, the places opened and the public post types."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches

from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.sites.secrets.places import Place
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.survey import Action, EntryError, Match, Survey
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.sites import changing_site, spec_of, write_spec
from phpclaw_admin.tools.listing import ListTool

ACTIONS: tuple[Action, ...] = ("hide", "open", "public")
MOST_RULES = 500
_LONGEST_ENTRY = 255


@dataclass(frozen=True)
class Rule:
    action: Action
    entry: str
    #: None if the site could not be asked.
    matches: list[Match] | None = None
    #: The tools that have a column of this name, which a hidden entry withholds too.
    tools: tuple[str, ...] = ()

    def is_overruled_at(self, match: Match) -> bool:
        """An opened place stays closed if it is a secret, or hidden."""
        return self.action == "open" and match.place is Place.SECRET


@contextmanager
def surveying(site: SiteRecord) -> Iterator[Survey]:
    with Site(spec_of(site)).reader() as db:
        yield Survey(db)


def rules_of(site: SiteRecord, survey: Survey | None = None) -> list[Rule]:
    """With a survey, each says what it matches now."""
    lists = _lists(spec_of(site))
    rules = [Rule(action, entry) for action in ACTIONS for entry in lists[action]]
    if survey is None:
        return rules
    columns = _tool_columns(site)
    return [_matched(rule, survey, columns) for rule in rules]


def closed_places(survey: Survey, search: str = "") -> list[Match]:
    """Those whose name or table has every word. Secrets come last."""
    words = search.lower().split()
    found = (m for m in survey.closed() if all(word in f"{m.entry} {m.where}".lower() for word in words))
    return sorted(found, key=lambda match: (match.place is Place.SECRET, match.where, match.entry.lower()))


def add_rules(site: SiteRecord, action: Action, typed: Iterable[str]) -> list[str]:
    """Each must match something on the site, or none is saved. Returns the entries as they are saved."""
    entries, columns = _entries(typed), _tool_columns(site)
    with surveying(site) as survey:
        for entry in entries:
            _check(survey, action, entry, columns)

    def add(lists: dict[Action, list[str]]) -> None:
        if action == "open" and (hidden := [entry for entry in entries if entry in lists["hide"]]):
            raise InvalidError(f"{hidden[0]} is hidden. Remove that rule first.", "names")
        if action == "hide":
            lists["open"] = [entry for entry in lists["open"] if entry not in entries]
        lists[action] = list(dict.fromkeys((*lists[action], *entries)))
        if len(lists[action]) > MOST_RULES:
            raise InvalidError(f"A site can have at most {MOST_RULES} rules of a kind.", "names")

    _change(site, add)
    return entries


def remove_rules(site: SiteRecord, typed: Iterable[str], actions: Iterable[Action] = ACTIONS) -> None:
    """Needs no connection to the site."""
    entries, actions = _entries(typed), tuple(actions)

    def remove(lists: dict[Action, list[str]]) -> None:
        present = [entry for action in actions for entry in lists[action]]
        if absent := [entry for entry in entries if entry not in present]:
            raise InvalidError(f"There is no rule for {absent[0]!r}.{_near(absent[0], present)}")
        for action in actions:
            lists[action] = [entry for entry in lists[action] if entry not in entries]

    _change(site, remove)


def _entries(typed: Iterable[str]) -> list[str]:
    cleaned = (entry.translate(dict.fromkeys(map(ord, '`"\ufeff'))).strip("' \t\r\n") for entry in typed)
    entries = list(dict.fromkeys(entry.lower() for entry in cleaned if entry))
    if not entries:
        raise InvalidError("Choose at least one place.", "names")
    if len(entries) > MOST_RULES:
        raise InvalidError(f"A site can have at most {MOST_RULES} rules of a kind.", "names")
    for entry in entries:
        if len(entry) > _LONGEST_ENTRY or not entry.isprintable():
            raise InvalidError(f"{entry[:60]!r} is not the name of a table, a column or a key.", "names")
    return entries


def _check(survey: Survey, action: Action, entry: str, columns: dict[str, list[str]]) -> None:
    if action == "hide" and entry in columns:
        return
    try:
        survey.check(entry, action)
    except EntryError as error:
        more = _near(entry, columns) if action == "hide" and not error.near else ""
        raise InvalidError(f"{error}{more}", "names") from error


def _near(entry: str, names: Iterable[str]) -> str:
    near = get_close_matches(entry, list(names), cutoff=0.75)
    return f" Did you mean {', '.join(near)}?" if near else ""


def _matched(rule: Rule, survey: Survey, columns: dict[str, list[str]]) -> Rule:
    try:
        matches = (
            survey.check(rule.entry, "public") if rule.action == "public" else survey.matches(rule.entry)
        )
    except EntryError:
        matches = []
    tools = columns.get(rule.entry, ()) if rule.action == "hide" else ()
    return replace(rule, matches=matches, tools=tuple(tools))


def _tool_columns(site: SiteRecord) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for tool in console().registry.tools:
        if isinstance(tool, ListTool) and tool.kind in (None, site.kind):
            for name in {column.name.lower() for column in tool.columns} - {tool.always}:
                found.setdefault(name, []).append(tool.name)
    return found


def _lists(spec: SiteSpec) -> dict[Action, list[str]]:
    return {"hide": list(spec.hidden), "open": list(spec.opened), "public": list(spec.public_types)}


def _change(site: SiteRecord, change: Callable[[dict[Action, list[str]]], None]) -> None:
    with changing_site(site) as spec:
        change(lists := _lists(spec))
        hidden, opened, public = (tuple(lists[action]) for action in ACTIONS)
        new = replace(spec, hidden=hidden, opened=opened, public_types=public)
        write_spec(site, replace(new, snapshot_outdated=True) if spec.dump and new != spec else new)
