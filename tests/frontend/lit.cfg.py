"""Tests of cliffless++ and its plug-in. Run them with -Dbuild=<build tree> -Dllvm=<LLVM's bin>."""

import os
import sys

import lit.formats

build = os.path.abspath(lit_config.params["build"])
inputs = os.path.join(os.path.dirname(__file__), "Inputs")

config.name = "frontend"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cpp", ".test"]
config.excludes = ["Inputs", "find_clang_test.cpp"]  # That one uses GoogleTest.
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(build, "tests", "frontend")
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(build, "bin"), lit_config.params["llvm"], os.environ["PATH"]]
)

config.environment["CLIFFLESS_CACHE"] = os.path.join(config.test_exec_root, "cache")

with open("/proc/cpuinfo") as processors:
    if "fma" in processors.read().split():
        config.available_features.add("fma")

compiler = f"cliffless++ -I {inputs} -Wall -Wextra -Werror"
config.substitutions += [
    # The host's IR, on standard output.
    ("%host", f"{compiler} -S -emit-llvm -o -"),
    # Reads that, and prints each embedded image and its IR.
    ("%images", f"{sys.executable} {inputs}/print_images.py"),
    # Succeeds if the compilation fails, and prints the errors.
    ("%refuse", f"not {compiler} -S -o /dev/null -fno-caret-diagnostics -ferror-limit=0"),
    ("%cxx", compiler),
    ("%inputs", inputs),
    ("%build", build),
]
