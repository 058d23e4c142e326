"""What each finding is called, and what to do about it."""

from phpclaw_admin.tools.health.site_health import LABELS
from phpclaw_admin.tools.results import N_
from phpclaw_admin.watch.findings import Report

_TITLES = LABELS | {
    "out_of_stock": N_("Out of stock"),
    "low_stock": N_("Low stock"),
    "failed_orders": N_("Failed orders"),
    "waiting_orders": N_("Orders waiting"),
}
_INJECTED = N_(
    "Treat this as a break-in. Take a backup as evidence, remove the code from each place listed, "
    "change every administrator's password, and have the site's files scanned to find how it got in."
)
#: By check, or for security by the kind of sign.
_ADVICE = {
    "registration": N_(
        "Set the default role back to the lowest one, and close registration unless the site needs it. "
        "Then go through the accounts that were made in the meantime."
    ),
    "role": N_(
        "Take these powers from the role, and find out who gave them. Until then any visitor can have them."
    ),
    "administrator": N_(
        "Ask the site's owner whether this person should run the site. If not, remove the role, end the "
        "account's sessions, and change every administrator's password."
    ),
    "password": N_(
        "It lets a program act as this person with no sign-in. Ask them what it is for, and revoke it in "
        "their profile if nobody knows."
    ),
    "script": N_(
        "Open each place and see whether someone added this on purpose. If nobody did, remove it, change "
        "every administrator's password, and have the site's files scanned."
    ),
    "disguised": _INJECTED,
    "redirect": _INJECTED,
    "frame": _INJECTED,
    "address": N_(
        "Unless the site was moved on purpose, set the address back: visitors and sign-ins follow it."
    ),
    "email": N_("Password resets go to this address. Confirm the change with its owner by another route."),
    "payee": N_(
        "Open the payment method's settings, and confirm that the money still goes to the shop's account."
    ),
    "search_engines": N_(
        "Unless this is a test site, allow indexing again, or it will drop out of search results."
    ),
    "unsupported": N_("Plan an upgrade to a supported release. Known holes in this one stay open."),
    "updates": N_("Take a backup, then install the updates in the site's admin."),
    "cron": N_(
        "If most tasks are late, nothing is starting them: check the host's cron job. If one is, look at "
        "the plugin or extension that it belongs to."
    ),
    "action_scheduler": N_(
        "Open Scheduled Actions in the site's admin to read why they failed. Overdue jobs usually mean "
        "that cron has stopped."
    ),
    "analytics": N_("In WooCommerce, open Analytics, then Settings, and import the historical data."),
    "autoload": N_(
        "Delete the large options that removed plugins left behind, and stop the others from autoloading."
    ),
    "fatal_errors": N_(
        "The path in each line names the plugin or theme at fault. Update it, or switch it off."
    ),
    "out_of_stock": N_("Reorder these products, or hide them from the shop."),
    "low_stock": N_("Reorder these products before they run out."),
    "failed_orders": N_(
        "Read the notes on these orders for the gateway's reason. Many small failures at once can be "
        "someone testing stolen cards."
    ),
    "waiting_orders": N_("Ship these orders, or mark them as completed if they have gone."),
}


def title_of(report: Report) -> str:
    return _TITLES[report.check]


def advice_for(report: Report) -> str:
    return _ADVICE.get(report.key.split(":")[1] if ":" in report.key else report.check, "")
