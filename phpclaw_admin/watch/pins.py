"""A card's call, kept in a report and run again with no model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime, time

from flask_babel import gettext

from phpclaw_admin.auth.access import open_site
from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.calls.scope import Scope, open_scope
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.reports.card import Card
from phpclaw_admin.reports.tables import SITE
from phpclaw_admin.reports.words import find_tool
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.store.database import db
from phpclaw_admin.store.report_models import Pin, SavedReport
from phpclaw_admin.store.sites import spec_of
from phpclaw_admin.tools.call import Call
from phpclaw_admin.tools.params import TextList
from phpclaw_admin.tools.results import JsonObject, Outcome, ToolError
from phpclaw_admin.tools.toolbox import Toolbox
from phpclaw_admin.watch.pin_periods import KeptPeriod, readings
from phpclaw_admin.watch.reports import checked_name, is_about, own_reports

MOST_PINS = 30


@dataclass(frozen=True)
class Offer:
    """What can be pinned of a card."""

    title: str
    tool: str
    arguments: JsonObject
    #: Empty for a card of all sites.
    sites: Sequence[str]
    periods: Sequence[KeptPeriod]


@dataclass(frozen=True)
class Question:
    """A pin as plain values, which another thread may run."""

    title: str
    tool: str
    arguments: JsonObject
    period: KeptPeriod
    site_id: int | None

    @classmethod
    def of(cls, pin: Pin) -> "Question":
        return cls(pin.title, pin.tool, pin.arguments, KeptPeriod(**pin.period), pin.site_id)

    def prepared(
        self, scope: Scope, day: date | None = None, moment: datetime | None = None
    ) -> tuple[Toolbox, JsonObject]:
        """The call for one site as on `day`, which is by default the site's today. Raises `SiteError`."""
        toolbox = scope.toolbox(allow_changes=False)
        if not self.period.moves:
            return toolbox, self.arguments
        [profile] = filter(None, toolbox.profiles.values())
        now = toolbox.clock().astimezone(profile.timezone)
        today = min(day or now.date(), now.date())
        if self.period.named and today != now.date():
            _turn_back(toolbox, datetime.combine(today, time(12), profile.timezone))
        clock = (moment or now).astimezone(profile.timezone).replace(tzinfo=None)
        return toolbox, self.arguments | self.period.dates(today, clock)


def offer_of(card: Card, caller: Caller) -> Offer:
    """Raises `InvalidError` or `RefusedError`."""
    tool = find_tool(card.tool)
    if tool is None or not card.can_be_pinned:
        raise InvalidError(gettext("Only an answer that was read from a site can be pinned."))
    sent = Call(tool.name, card.arguments, forgiving=True).arguments_for(tool.params)
    named = sent.pop(SITE, None) if all(param.name != SITE for param in tool.params) else None
    is_of_all = card.is_all_sites and TextList(SITE).parse(named or "") in (None, [EVERY])
    sites = [] if is_of_all else [open_site(caller, name).name for name in card.sites]
    answered = next(iter(card.shapes))
    envelope = (
        card.outcome.envelope["data"]["sites"][answered] if card.is_all_sites else card.outcome.envelope
    )
    then = card.ran_at or datetime.now(UTC)
    then = then.replace(tzinfo=then.tzinfo or UTC)
    # If the site cannot say its zone just now, the day is UTC's. The form shows what comes of it.
    with suppress(SiteError, RefusedError):
        then = then.astimezone(Site(spec_of(open_site(caller, answered))).profile().timezone)
    try:
        periods = readings(tool, sent, envelope["meta"], then.replace(tzinfo=None))
    except ToolError as error:
        raise InvalidError(gettext("This call can no longer be made. %(why)s", why=error)) from None
    return Offer(card.title, tool.name, sent, sites, periods)


def add_pins(report: SavedReport, caller: Caller, offer: Offer, title: str, period: KeptPeriod) -> None:
    """One for each site that the card named. What is there already is not added again."""
    title, records = checked_name(title, "title"), [open_site(caller, name) for name in offer.sites]
    if foreign := [record.name for record in records if not is_about(report, record.id)]:
        message = gettext("That report is not about %(sites)s. Choose another.", sites=", ".join(foreign))
        raise InvalidError(message, "report")
    kept = {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(period).items()}
    for record in records or (None,):
        site_id = record.id if record else None
        call = {"site_id": site_id, "tool": offer.tool, "arguments": offer.arguments, "period": kept}
        same = [pin for pin in report.pins if all(getattr(pin, key) == value for key, value in call.items())]
        if same:
            same[0].title = title
        elif len(report.pins) >= MOST_PINS:
            raise InvalidError(gettext("A report holds %(num)d pins at most.", num=MOST_PINS), "report")
        else:
            place = max((pin.position for pin in report.pins), default=0) + 1
            db.session.add(Pin(report=report, title=title, position=place, **call))
    db.session.commit()


def move_up(pin: Pin) -> None:
    pins = list(pin.report.pins)
    place = pins.index(pin)
    pins.insert(max(place - 1, 0), pins.pop(place))
    for position, each in enumerate(pins):
        each.position = position
    db.session.commit()


def pins_of(caller: Caller) -> list[Pin]:
    return [pin for report in own_reports(caller) for pin in report.pins]


def run_pin(pin_id: int, caller: Caller, site: str) -> Outcome | None:
    """Its answer from one site, now. None if it is gone, or is not the caller's, or not about that site."""
    pin = next((pin for pin in pins_of(caller) if pin.id == pin_id), None)
    try:
        scope = open_scope(caller, "watch", site)
    except RefusedError:
        return None
    if pin is None or site == EVERY or pin.site_id not in (None, scope.sites[0].id):
        return None
    try:
        toolbox, arguments = Question.of(pin).prepared(scope)
    except SiteError as error:
        return Outcome(ToolError(error.code, str(error)).envelope())
    return toolbox.run(pin.tool, arguments)


def _turn_back(toolbox: Toolbox, then: datetime) -> None:
    """The tool works out a named period, and the one before it, as on that day. The audit keeps true time."""
    audit, behind = toolbox.audit, toolbox.clock() - then
    toolbox.clock = lambda: datetime.now(UTC) - behind
    toolbox.audit = lambda entries: audit(
        [replace(entry, started_at=entry.started_at + behind) for entry in entries]
    )
