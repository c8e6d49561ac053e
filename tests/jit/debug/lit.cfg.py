"""Tests with gdb and perf. Run them with -Dbuild=<build tree> -Dllvm=<LLVM's bin>."""

import os
import shutil
import subprocess

import lit.formats

build = os.path.abspath(lit_config.params["build"])

config.name = "debug"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cpp", ".test"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(build, "tests", "jit", "debug")
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(build, "bin"), lit_config.params["llvm"], os.environ["PATH"]]
)
config.environment["CLIFFLESS_CACHE"] = "off"

GDB = "gdb -batch -nx -iex 'set debuginfod enabled off'"
config.substitutions += [("%gdb", GDB), ("%build", build)]

# Containers may forbid tracing.
if shutil.which("gdb"):
    trial = subprocess.run(f"{GDB} -ex run true", shell=True, capture_output=True, check=False)
    if b"exited normally" in trial.stdout:
        config.available_features.add("gdb")
