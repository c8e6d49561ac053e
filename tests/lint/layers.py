#!/usr/bin/env python3
"""Holds src/ to the rules of docs/internals/architecture.md."""

import graphlib
import re
import unittest
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"


def matches(pattern: str) -> Iterator[tuple[Path, str]]:
    """Each file of C++, relative to src/, with each match of the pattern in it."""
    for file in sorted(SOURCE.rglob("*.[ch]pp")):
        for match in re.findall(pattern, file.read_text()):
            yield file.relative_to(SOURCE), match


def includes() -> list[tuple[Path, Path]]:
    return [(file, Path(header)) for file, header in matches(r'#include "(.+)"')]


def outside(folders: tuple[str, ...], pattern: str) -> list[str]:
    return [f"{file}: {text}" for file, text in matches(pattern) if not str(file).startswith(folders)]


class Layers(unittest.TestCase):
    maxDiff = None

    def test_a_layer_includes_only_those_before_it(self) -> None:
        listed = re.search(r"foreach\(layer (.*?)\)", (SOURCE / "CMakeLists.txt").read_text(), re.S)
        assert listed
        rank = listed[1].split().index
        upward = [
            f"{file} includes {header}"
            for file, header in includes()
            if rank(header.parts[0]) > rank(file.parts[0])
        ]
        self.assertEqual(upward, [])

    def test_no_folders_include_each_other_in_a_circle(self) -> None:
        folders = graphlib.TopologicalSorter[Path]()
        for file, header in includes():
            if file.parent != header.parent:
                folders.add(file.parent, header.parent)
        try:
            folders.prepare()
        except graphlib.CycleError as error:
            self.fail(" is included by ".join(map(str, error.args[1])))

    def test_only_its_own_folders_name_a_vendors_instruction_set(self) -> None:
        own = ("compiler/targets/nvptx/", "compiler/target_list.", "devices/cuda/")
        self.assertEqual(outside(own, r"(?i)nvptx|nvvm"), [])
        own = ("compiler/targets/amdgpu/", "compiler/target_list.", "devices/hip/")
        # Both halves of the back end, and its part of the kernels' library, share one contract.
        shared = ("compiler/interface/amdgpu_abi.hpp", "compiler/builtins/library/output.cpp")
        self.assertEqual(outside(own + shared, r"(?i)amdgcn|amdgpu(?:::|_abi|AS)"), [])

    def test_only_its_own_folder_calls_a_vendors_driver(self) -> None:
        self.assertEqual(outside(("devices/cuda/",), r"\bcu[A-Z]\w+\("), [])
        self.assertEqual(outside(("devices/hip/",), r"\bhip[A-Z]\w+\(|libamdhip|libhsa"), [])

    def test_only_the_os_layer_includes_the_systems_headers(self) -> None:
        # The driver and the tools are programs of their own, which run others.
        own = ("os/", "frontend/driver/", "tools/")
        system = r"sys/.*|linux/.*|csignal|(?:dlfcn|fcntl|link|pthread|sched|ucontext|unistd)\.h"
        self.assertEqual(outside(own, f"#include <({system})>"), [])


if __name__ == "__main__":
    unittest.main()
