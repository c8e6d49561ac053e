"""Whole programs in hard conditions.

Run them with -Dbuild=<build tree> -Dllvm=<LLVM's bin> -Ddevice=cpu|gpu.
"""

import os
import shutil

import lit.formats

build = os.path.abspath(lit_config.params["build"])
device = lit_config.params["device"]
programs = os.path.join(build, "tests", "programs", "trust", "bin")

config.name = "trust"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".test"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(build, "tests", "programs", "trust", device)
config.environment["PATH"] = os.pathsep.join(
    [programs, os.path.join(build, "bin"), lit_config.params["llvm"], os.environ["PATH"]]
)
config.environment["CLIFFLESS_DEVICE"] = device
config.environment["CLIFFLESS_CACHE"] = "off"

config.available_features.add(device)
if shutil.which("g++"):
    config.available_features.add("g++")

config.substitutions += [
    # Runs a scenario, which must succeed and print nothing else.
    ("%passes", """sh -c 'test "$(timeout 300 scenarios "$0" 2>&1 || echo failed)" = ok'"""),
    ("%build", build),
]
