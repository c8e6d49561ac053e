"""Runs programs under `cliffless explain`. The build tree's paths come from the environment."""

import json
import os
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOOL = os.environ["TOOL"]
CASES = os.environ["CASES"]
MOCK_CUDA = Path(os.environ["MOCK_CUDA"])
CLIFFS = Path(os.environ["CLIFFS"])
ROOT = Path(__file__).resolve().parents[3]
ON_GPU = os.environ["CLIFFLESS_DEVICE"] == "gpu"

JsonObject = dict[str, Any]

only_on_cpu = unittest.skipIf(ON_GPU, "it concerns CPUs")
only_on_gpu = unittest.skipUnless(ON_GPU, "it concerns GPUs")


def place(text: str, file: str = "tests/tools/explain/cases.cpp") -> str:
    """The "file:line" of the one line that ends with the text or, failing that, holds it."""
    lines = list(enumerate((ROOT / file).read_text(errors="replace").splitlines(), 1))
    [number] = [n for n, line in lines if line.endswith(text)] or [
        n for n, line in lines if text in line
    ]
    return f"{Path(file).name}:{number}"


def run_tool(
    *arguments: object, stdin: str = "", **environment: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [TOOL, "explain", *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
        check=False,
    )


@dataclass
class Report:
    status: int
    output: str
    text: str  # With each run of white space as one blank.
    data: JsonObject

    @property
    def kernels(self) -> list[JsonObject]:
        return list(self.data["kernels"])

    @property
    def findings(self) -> list[tuple[str, str]]:
        return [(one["kind"], one["location"]) for k in self.kernels for one in k["findings"]]

    def kernel_at(self, location: str) -> JsonObject:
        return next(kernel for kernel in self.kernels if kernel["location"] == location)

    def done(self, words: str) -> list[JsonObject]:
        return [one for k in self.kernels for one in k["optimizations"] if words in one["message"]]


def explain(*arguments: object, stdin: str = "", **environment: str) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "report.json"
        run = run_tool("--json", file, *arguments, stdin=stdin, **environment)
        data = json.loads(file.read_text(encoding="utf-8"))
    return Report(run.returncode, run.stdout, " ".join(run.stderr.split()), data)


class WithFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
