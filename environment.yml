# Everything that the build, the tests and the checks need, without root. See docs/guide/getting-started.md.
name: cliffless
channels:
  - conda-forge
dependencies:
  - clangxx 22.1.*
  - clangdev 22.1.*
  - clang-tools 22.1.*
  - compiler-rt 22.1.*
  - lit 22.1.*
  - lld 22.1.*
  - llvm-openmp 22.1.*
  - llvmdev 22.1.*
  # Clang takes the C++ library and the start-up files from GCC.
  - gxx 14.*
  - sysroot_linux-64 2.34.*
  - ccache
  - cmake >=3.25
  - make
  - ninja
  - python
  - mypy
  - pyflakes
  - shellcheck
  - gtest
  - spirv-tools
  - openmpi
  - sleef
  - zlib
  - zstd
