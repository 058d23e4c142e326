"""Run every benchmark, or those named: `python -m benchmarks [--quick] [NAME...]`."""

import argparse
from importlib import import_module

from benchmarks.harness import report

NAMES = (
    "turn",
    "connector",
    "large_shop",
    "shop_analysis",
    "streams",
    "many_sites",
    "watching",
    "cold_start",
    "prompt_tokens",
    "pages_at_scale",
    "dashboard",
    "dump_import",
    "text_search",
    "whole_csv",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--quick", action="store_true", help="use small data, to see that they run")
options = parser.parse_args()
if unknown := set(options.names).difference(NAMES):
    parser.error(f"there is no benchmark {min(unknown)}")
print("| Work | Ours | Beside | Ratio | Target |\n|---|--:|--:|--:|---|")
for name in options.names or NAMES:
    report(import_module(f"benchmarks.{name}").run(options.quick))
