"""Bringing over what the phpClaw plugin keeps in a site's database. The site is only read."""

from phpclaw_admin.operations.phpclaw_import.plan import ImportPlan, plan_import, run_import
from phpclaw_admin.operations.phpclaw_import.plugin import ImportCounts
from phpclaw_admin.operations.phpclaw_import.settings import SettingChange

__all__ = ["ImportCounts", "ImportPlan", "SettingChange", "plan_import", "run_import"]
