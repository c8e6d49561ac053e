"""IR tests of the math stages. Run them with -Dbuild=<build tree> -Dllvm=<LLVM's bin>."""

import os
import shutil

import lit.formats

build = os.path.abspath(lit_config.params["build"])

config.name = "math"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cpp", ".ll", ".test"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(build, "tests", "compiler", "math")
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(build, "bin"), lit_config.params["llvm"], os.environ["PATH"]]
)

ptxas = shutil.which("ptxas")
if ptxas:
    toolkit = os.path.dirname(os.path.dirname(os.path.realpath(ptxas)))
    libdevice = os.path.join(toolkit, "nvvm", "libdevice", "libdevice.10.bc")
    if os.path.exists(libdevice):
        config.available_features.add("cuda-toolkit")
        config.substitutions.append(("%libdevice", libdevice))
