"""What an alert can be about, and what one look at a site shows of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from phpclaw_admin.tools.results import N_

UNREACHABLE, PROBLEM, SECURITY = "unreachable", "problem", "security"
FAILED_PAYMENTS, NO_ORDERS, LOW_STOCK, QUESTION = "failed-payments", "no-orders", "low-stock", "question"
USUAL_KINDS = (UNREACHABLE, PROBLEM, SECURITY)


@dataclass(frozen=True)
class Kind:
    label: str
    help: str
    #: The tool and the tool group that its owner needs, to hear all of it.
    needs: tuple[str, ...] = ()


KINDS = {
    UNREACHABLE: Kind(N_("Site unreachable"), N_("Its database or its connector does not answer.")),
    PROBLEM: Kind(
        N_("Problems"),
        N_("A health check turns into a problem, such as fatal errors."),
        ("site_health", "admin"),
    ),
    SECURITY: Kind(
        N_("Security"),
        N_("A new administrator, a planted script, or another sign."),
        ("site_health", "admin"),
    ),
    FAILED_PAYMENTS: Kind(
        N_("Failed payments"), N_("Far more orders fail than usually do."), ("wc_get_orders", "shop")
    ),
    NO_ORDERS: Kind(
        N_("No orders"), N_("None has come in at a time when many usually do."), ("wc_get_orders", "shop")
    ),
    LOW_STOCK: Kind(N_("Low stock"), N_("A product runs low, or sells out."), ("wc_stock", "shop")),
    QUESTION: Kind(N_("Pinned question"), N_("It has rows, or a figure passes a threshold.")),
}


@dataclass(frozen=True)
class Condition:
    """Something that is so, from its start to its end."""

    kind: str
    #: What was read to find it. It ends only when that has been read again.
    part: str
    text: str
    #: What is said when it ends, if not its text again.
    ending: str = ""
    #: It is told again if this rises.
    level: int = 1
    #: The tool, the group and any capabilities that a reader of its text needs.
    needs: Sequence[str] = ()
    #: What was so at its start, for whoever decides when it has ended.
    mark: str = ""
    #: Naive UTC, in ISO 8601.
    since: str = ""


#: By a key that stays the same for as long as the condition lasts.
Conditions = Mapping[str, Condition]


@dataclass
class Observation:
    found: dict[str, Condition] = field(default_factory=dict)
    #: The parts that were read whole.
    settled: set[str] = field(default_factory=set)
    #: Other words for the end of a condition, by its key.
    endings: dict[str, str] = field(default_factory=dict)
