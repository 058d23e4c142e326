"""The OpenAPI description, against the routes and against schemathesis."""

import re
import subprocess
import sys

# Not ignored_auth: it sends more wrong credentials than one address may, so on a fast machine it meets
# the lockout. tests/web/test_routes.py asks the same of every route.
CHECKS = """
    not_a_server_error status_code_conformance content_type_conformance response_headers_conformance
    response_schema_conformance negative_data_rejection unsupported_method use_after_free
"""


def test_every_route_of_ours_and_of_phpclaw_is_described(api):
    described = api.get("/api/v1/openapi.json", None).json["paths"]
    served = {
        (re.sub("<.*>", "{}", rule.rule), method.lower())
        for rule in api.cast.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith(("/api/", "/wp-json/"))
    }
    assert served == {
        (re.sub("{.*}", "{}", path), method) for path in described for method in described[path]
    }


def test_schemathesis_finds_no_server_error_and_no_mismatch(live, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{live.url}/api/v1/openapi.json"]
    command += [
        "--header",
        f"Authorization: Bearer {live.cast.token('admin')}",
        "--checks",
        ",".join(CHECKS.split()),
    ]
    command += ["--seed", "1", "--max-examples", "10", "--generation-database", "none", "--no-color"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert live.model.requests
