# A thin front over CMake and Ninja.

BUILD ?= build
# For example: make bench BENCH="--rounds 5 slope"
BENCH ?=
# For example: make fuzz FUZZ="--minutes 60 --device gpu"
FUZZ ?=
PREFIX ?= /usr/local
# For example: make build CMAKE_FLAGS=-DCMAKE_CXX_COMPILER_LAUNCHER=ccache
CMAKE_FLAGS ?=

.PHONY: build test sanitize fuzz fuzz-coverage demo bench install package lint format clean setup

build: $(BUILD)/build.ninja
	ninja -C $(BUILD) bin/cliffless++ bin/cliffless lib/libcliffless.so

test: $(BUILD)/build.ninja
	@scripts/setup-opencl $(abspath $(BUILD))/opencl
	@scripts/setup-rocm $(abspath $(BUILD))/rocm
	ninja -C $(BUILD)
	ctest --test-dir $(BUILD) --parallel $(shell nproc) --output-on-failure

# These builds also assert the order of locks, which src/os/lock_order.hpp states.
# With address randomisation, some versions of Linux leave a sanitizer no room.
sanitize: | setup
	set -e; for kind in address,undefined thread; do \
	  folder=$(BUILD)/sanitize-$${kind%,*}; \
	  CXX= cmake -S . -B $$folder -G Ninja -DCMAKE_BUILD_TYPE=None $(CMAKE_FLAGS) \
	    "-DCMAKE_CXX_FLAGS=-fsanitize=$$kind -fno-sanitize-recover=all -gline-tables-only \
	      -DCLIFFLESS_CHECK_LOCK_ORDER"; \
	  ninja -C $$folder runtime_tests jit_tests device_tests hip_tests; \
	  setarch -R ctest --test-dir $$folder -R '^(runtime$$|jit\.|devices\.)' --output-on-failure; \
	done

fuzz: build
	ninja -C $(BUILD) mock_cuda mock_hip
	tests/fuzz/fuzz.py --build $(BUILD) $(FUZZ)

# Continuous profiles, as the runtime runs no handlers at exit.
fuzz-coverage: COVERAGE = $(abspath $(BUILD))/coverage
fuzz-coverage:
	rm -f $(COVERAGE)/*.profraw
	LLVM_PROFILE_FILE=$(COVERAGE)/%m%c.profraw $(MAKE) fuzz BUILD=$(COVERAGE) CMAKE_FLAGS="\
	  -DCMAKE_CXX_FLAGS='-fprofile-instr-generate -fprofile-continuous -fcoverage-mapping'"
	scripts/coverage $(COVERAGE)

demo: build
	benchmarks/bench.py demo --build-dir $(BUILD)
	$(BUILD)/bin/cliffless++ -O2 $(addprefix examples/fdtd/,main.cpp alone.cpp) -o $(BUILD)/fdtd
	$(BUILD)/fdtd 80 $(BUILD)/fdtd.ppm

bench: build
	benchmarks/bench.py all --build-dir $(BUILD) $(BENCH)

install: build
	cmake --install $(BUILD) --prefix $(PREFIX) --strip

package: build
	cd $(BUILD) && cpack

lint: $(BUILD)/build.ninja
	scripts/lint check $(BUILD)

format: setup
	scripts/lint format

clean:
	rm -rf $(BUILD)

setup:
	@scripts/setup

# Only Clang 22 will do, so CMake looks for it whatever CXX says.
$(BUILD)/build.ninja: | setup
	CXX= cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
