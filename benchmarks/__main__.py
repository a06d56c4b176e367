"""Measure rugosity's speed, and print each figure beside its target. Exits with 1 if any is missed."""

import argparse
import importlib
import re
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import images
from benchmarks.comparing import missing_peers
from benchmarks.report import MISS, Run, Table

SECTIONS = (
    "cells",
    "folders",
    "volumes",
    "slides",
    "peers",
    "cores",
    "interfaces",
    "scaling",
    "load",
    "grid",
)
PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument("--only", default="", metavar="PATTERN", help="only rows that match this expression")
    parser.add_argument("--images", type=Path, metavar="FOLDER", help="make the textures from these images")
    parser.add_argument("--quick", action="store_true", help="fewer repeats, without the slowest cases")
    parser.add_argument("--update-docs", action="store_true", help=f"rewrite the tables of {PAGE.name}")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}: choose from {', '.join(SECTIONS)}")
    if arguments.update_docs and (arguments.only or arguments.quick):
        parser.error("--update-docs needs whole tables: leave out --only and --quick")
    if missing := ", ".join(missing_peers()):
        if arguments.update_docs:
            parser.error(f"--update-docs needs every peer: install {missing}")
        print(f"These peers are not installed, so their rows are left out: {missing}.")
    if arguments.images:
        images.use(arguments.images)
        if not images.chosen:
            parser.error(f"there is no image in {arguments.images}")

    subprocess.run([sys.executable, "-m", "rugosity", "compile"], check=True)
    misses = 0
    for section in arguments.sections or SECTIONS:
        start = time.perf_counter()
        for table in importlib.import_module(f"benchmarks.{section}").tables(
            Run(arguments.only, arguments.quick)
        ):
            if table.rows:
                print(f"\n## {table.name}\n\n{table.markdown()}", end="", flush=True)
            misses += table.markdown().count(MISS)
            if arguments.update_docs and section != "grid":  # Those tables are for tuning.
                PAGE.write_text(with_table(PAGE.read_text("utf-8"), table), "utf-8")
        print(f"\n{section} took {time.perf_counter() - start:.0f} s.")
    print(f"Targets missed: {misses}.")
    return int(misses > 0)


def with_table(page: str, table: Table) -> str:
    """Replace the table that follows the comment `<!-- name -->`."""
    old = re.compile(rf"(<!-- {re.escape(table.name)} -->\n)(\|.*\n)*")
    page, count = old.subn(lambda match: match[1] + table.without_targets().markdown(), page)
    if count != 1:
        raise LookupError(f"{PAGE.name} needs one line that reads <!-- {table.name} -->.")
    return page


if __name__ == "__main__":
    sys.exit(main())
