"""Tests of the optimizer's IR. Run them with -Dbuild=<build tree> -Dllvm=<LLVM's bin>."""

import os
import shutil

import lit.formats
from lit.TestingConfig import SubstituteCaptures

build = os.path.abspath(lit_config.params["build"])
here = os.path.dirname(__file__)

config.name = "pipeline"
config.test_format = lit.formats.ShTest()
config.suffixes = [".test"]
config.test_source_root = here
config.test_exec_root = os.path.join(build, "tests", "compiler", "pipeline")
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(build, "bin"), lit_config.params["llvm"], os.environ["PATH"]]
)
if shutil.which("spirv-val"):
    config.available_features.add("spirv-tools")
config.substitutions += [
    # Unoptimised IR of a file that split-file wrote, on standard output.
    (
        r"%ir\((\w+)\)",
        SubstituteCaptures(
            f"clang++ -O1 -Xclang -disable-llvm-passes -gline-tables-only -fno-exceptions "
            f"-fno-discard-value-names -emit-llvm -c -o - -I {here}/../../../include "
            f"-include {here}/Inputs/kernel.hpp %t/\\1.cpp"
        ),
    ),
    (r"%check\((\w+)\)", SubstituteCaptures(r"FileCheck %s --check-prefix=\1")),
]
