"""Runs each case of faults.cpp under `cliffless check`, and compares what it says with the comments.

Usage: faults.py CLIFFLESS PROGRAM, with CLIFFLESS_DEVICE set
"""

import dataclasses
import os
import pathlib
import re
import subprocess
import sys

SOURCE = pathlib.Path(__file__).with_name("faults.cpp")
PREFIX = "cliffless check: "


@dataclasses.dataclass
class Case:
    name: str = ""
    cpu_only: bool = False
    # The start of each report, and other texts that it holds.
    reports: list[tuple[str, list[str]]] = dataclasses.field(default_factory=list)


def read_cases() -> list[Case]:
    """A helper's comments belong to the case that follows it."""
    cases, case, details = [], Case(), []
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if match := re.match(r"CASE\((\w+)\)", line):
            case.name, case.cpu_only = match[1], "CPU ONLY" in line
        if match := re.search(r"// ALSO: (.*)", line):
            details.append(match[1])
        if match := re.search(r"// FAULT( WITHOUT LINE)?: (.*)", line):
            place = "" if match[1] else f"{SOURCE.name}:{number}: "
            case.reports.append((place + match[2], details))
            details = []
        if case.name and re.fullmatch(r"}|CASE.*}", line):
            cases.append(case)
            case = Case()
    return cases


def problems_of(case: Case, result: subprocess.CompletedProcess[str]) -> list[str]:
    reports = result.stderr.split(PREFIX)[1:-1]
    problems = []
    if result.returncode != (1 if case.reports else 0):
        problems.append(f"the exit status is {result.returncode}")
    if len(reports) != len(case.reports):
        problems.append(f"there are {len(reports)} reports, not {len(case.reports)}")
    for start, details in case.reports:
        report = next((report for report in reports if report.startswith(start)), "")
        problems += [f"no report has: {text}" for text in [start, *details] if text not in report]
    return problems


def main() -> int:
    tool, program = sys.argv[1:]
    device = os.environ["CLIFFLESS_DEVICE"]
    cases = [case for case in read_cases() if device == "cpu" or not case.cpu_only]
    failures = 0
    for case in cases:
        command = [tool, "check", program, case.name]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if problems := problems_of(case, result):
            print(f"FAILED {case.name}", *problems, result.stderr, sep="\n")
            failures += 1
    print(f"{len(cases) - failures} of {len(cases)} cases passed")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
