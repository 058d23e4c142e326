import gc
import os
import signal
from pathlib import Path

import pytest
from flask import Flask
from hypothesis import HealthCheck, settings
from jinja2 import FileSystemBytecodeCache

pytest.register_assert_rewrite("tests.support")
pytest_plugins = [
    f"tests.support.{module.stem}" for module in sorted(Path(__file__).parent.glob("support/*_fixtures.py"))
]

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=100,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# A background job ignores SIGINT, and so would every program that a test sends Ctrl+C to.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def isolated_environment(tmp_path_factory):
    """No test may reach the developer's own data folder or providers."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            is_ours = name.startswith("PHPCLAW_") and not name.startswith("PHPCLAW_TEST_")
            if is_ours or name.endswith("_API_KEY") or name in ("OLLAMA_HOST", "OPENAI_BASE_URL"):
                patch.delenv(name)
        patch.setenv("PHPCLAW_HOME", str(tmp_path_factory.mktemp("default-home")))
        yield


@pytest.fixture(autouse=True, scope="session")
def compiled_templates(tmp_path_factory):
    """Each test makes an app of its own, which would compile every template again."""
    cache = FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Flask, "jinja_options", {"bytecode_cache": cache})
        yield


def pytest_collection_finish():
    # Going over thousands of collected tests again and again takes a tenth of the run.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI: {report.longrepr[2]}"
    return report
