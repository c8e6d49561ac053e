# A thin front over CMake and Ninja.

BUILD ?= build
# For example: make bench BENCH="--rounds 5 slope"
BENCH ?=

.PHONY: build test demo bench lint format clean setup

build: $(BUILD)/build.ninja
	ninja -C $(BUILD) bin/cliffless++ bin/cliffless lib/libcliffless.so

test: $(BUILD)/build.ninja
	ninja -C $(BUILD)
	ctest --test-dir $(BUILD) --parallel $(shell nproc) --output-on-failure

demo: build
	benchmarks/bench.py demo --build-dir $(BUILD)

bench: build
	benchmarks/bench.py all --build-dir $(BUILD) $(BENCH)

lint: $(BUILD)/build.ninja
	scripts/lint check $(BUILD)

format: setup
	scripts/lint format

clean:
	rm -rf $(BUILD)

setup:
	@scripts/setup

$(BUILD)/build.ninja: | setup
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22
