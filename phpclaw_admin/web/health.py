"""The Health page: what `phpclaw doctor` says. The sites are checked once the page is there."""

from flask import Blueprint, render_template
from flask_babel import gettext as _

from phpclaw_admin.operations.checks import Text
from phpclaw_admin.operations.doctor import check_machine, check_sites
from phpclaw_admin.operations.doctor_providers import check_providers
from phpclaw_admin.web.access import current_caller, may_configure, requires

blueprint = Blueprint("health", __name__, url_prefix="/health")


@blueprint.app_template_filter()
def translated(text: Text) -> str:
    return text if isinstance(text, str) else str(_(text.template, **text.values))


@blueprint.get("")
@requires(may_configure)
def show() -> str:
    caller = current_caller()
    return render_template(
        "insight/health.html", providers=check_providers(caller), machine=check_machine(caller)
    )


@blueprint.get("/sites")
@requires(may_configure)
def sites() -> str:
    return render_template("insight/checks.html", checks=check_sites(current_caller()))


@blueprint.post("/provider")
@requires(may_configure)
def ask_provider() -> str:
    return render_template("insight/checks.html", checks=check_providers(current_caller(), ask=True))
