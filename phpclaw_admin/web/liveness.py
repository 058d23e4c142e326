"""For load balancers and supervisors."""

from flask import Blueprint

blueprint = Blueprint("liveness", __name__)


@blueprint.get("/healthz")
def healthz() -> dict[str, str]:
    """It asks nothing of the store: restarting a worker would not bring that back."""
    return {"status": "ok"}
