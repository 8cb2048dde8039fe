# Each command installs what it lacks: Debian packages with apt-get, Python packages into .venv.

VENV ?= .venv
WERROR ?= OFF
PYTHON := $(abspath $(VENV))/bin/python
MODELS_PYTHON := $(abspath $(VENV))-models/bin/python

BUILD_PACKAGES := build-essential ca-certificates cmake git ninja-build pkg-config \
	python3-dev python3-venv libcli11-dev libfmt-dev libhwy-dev libprotozero-dev \
	nlohmann-json3-dev libgmock-dev libgtest-dev libxxhash-dev opencl-c-headers \
	libre2-dev libutf8proc-dev libopenjp2-7-dev libstb-dev libtiff-dev libturbojpeg0-dev \
	libwebp-dev libsentencepiece-dev libarchive-dev libdlpack-dev zlib1g-dev libcsv-dev rapidjson-dev
TEST_PACKAGES := ocl-icd-libopencl1 pocl-opencl-icd
LINT_PACKAGES := clang-format-14 clang-tidy-14 rubocop
RUBY_PACKAGES := ruby ruby-dev ruby-minitest
# Debian's plain rustc is too old. A Rust from elsewhere, such as rustup, is used as it is.
RUST_PACKAGES := $(if $(shell command -v cargo),,cargo-web rustc-web rustfmt-web rust-web-clippy)
SANITIZER_PACKAGES := clang-14 libclang-rt-14-dev llvm-14
EMULATION_PACKAGES := g++-aarch64-linux-gnu qemu-user
ARM_PACKAGES := $(filter-out python3-dev,$(filter %-dev %-headers,$(BUILD_PACKAGES))) \
	libcsv3 libfmt9 libhwy1 libre2-9 libsentencepiece0 libutf8proc2 zlib1g

export PYTHONPATH := $(CURDIR)/build/python
export CARGO_TARGET_DIR := $(CURDIR)/build/cargo
export ORT_DISABLE_TELEMETRY := 1
export OPENVINO_TELEMETRY_OPTOUT := 1
export HF_HUB_DISABLE_TELEMETRY := 1
export RAY_USAGE_STATS_ENABLED := 0

CTEST := ctest --output-on-failure --no-tests=error --test-dir
CONFIGURE = cmake -S . -G Ninja --log-level=NOTICE -DSPRAT_TESTS=ON -DSPRAT_PYTHON=ON \
	-DSPRAT_WERROR=$(WERROR) -DPython_EXECUTABLE=$(PYTHON) \
	-DCMAKE_INCLUDE_PATH=$(CURDIR)/build/onnxruntime/include
# Without its headers, what calls ONNX Runtime cannot be linted.
UNBUILT = $(if $(wildcard build/onnxruntime/include),,%/plug_in/plug_in.cpp bench/from_c.cpp)
files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))

.PHONY: build demo dist test test-full test-dist onnx-report models bench bench-networks gpu-check lint format clean configure system-packages binding-tools
.PHONY: test-address test-thread test-arm test-old-x86 fuzz sanitizer-packages arm-build
.NOTPARALLEL:

build: configure
	cmake --build build --target sprat_cli sprat_python

demo: build
	$(PYTHON) examples/search.py

test: $(VENV)/test.installed $(VENV)/releases/installed binding-tools configure
	@scripts/install-packages.sh $(TEST_PACKAGES)
	cmake --build build
	$(CTEST) build
	$(PYTHON) -m pytest
	$(PYTHON) -m pytest tests/ray

test-full: $(VENV)/full.installed test
	$(PYTHON) -m pytest -m slow
	$(PYTHON) -m pytest -m slow tests/ray
	$(MAKE) test-address test-thread test-dist

STABLE_ABI := $(if $(shell command -v micromamba || python3.12 -V 2>/dev/null),build/stable-abi)
dist: $(VENV)/dist.installed $(STABLE_ABI:%=%/installed) binding-tools build
	$(PYTHON) -m scripts.dist $(PYTHON) $(STABLE_ABI:%=%/bin/python)
	@$(if $(STABLE_ABI),,echo "The wheel for Python 3.12 and later needs python3.12 or micromamba.")

# Installs each package as a user would. ARGS="-k 'not from_source'" saves three builds.
test-dist: $(VENV)/test.installed dist
	$(PYTHON) -m pytest tests/dist $(ARGS)

SANITIZE = CC=clang-14 CXX=clang++-14 cmake -S . -G Ninja --log-level=NOTICE -DSPRAT_TESTS=ON \
	-DSPRAT_SANITIZER=$(1) -B build/$(1)

# Runs every tuned step through another build's command.
RUN_WITH = SPRAT_COMMAND='$(1)' $(PYTHON) -m pytest tests/python/test_other_cpus.py

# ThreadSanitizer and QEMU 7.2 both abort when a forked child starts threads.
WITHOUT_FORK := -Fork.*

test-address: export UBSAN_OPTIONS := halt_on_error=1:print_stacktrace=1
test-address: export ASAN_OPTIONS := allocator_may_return_null=1
test-address: $(VENV)/test.installed sanitizer-packages build
	$(call SANITIZE,address)
	cmake --build build/address --target kernels_test engine_test api_test memory_test gpu_test sprat_cli
	$(CTEST) build/address
	$(call RUN_WITH,build/address/bin/sprat)

test-thread: export TSAN_OPTIONS := atexit_sleep_ms=0
test-thread: $(VENV)/test.installed sanitizer-packages build
	$(call SANITIZE,thread)
	cmake --build build/thread --target engine_test api_test sprat_cli
	GTEST_FILTER='$(WITHOUT_FORK)' $(CTEST) build/thread -R 'engine|api'
	$(call RUN_WITH,build/thread/bin/sprat)

# For example: make fuzz ARGS="graphs lightgbm --seconds 60"
fuzz: $(VENV)/test.installed sanitizer-packages build
	$(call SANITIZE,address)
	cmake --build build/address --target fuzzer
	$(PYTHON) tests/fuzz/fuzz.py build/address/tests/fuzz/fuzzer build/fuzz $(ARGS)

sanitizer-packages: system-packages
	@scripts/install-packages.sh $(SANITIZER_PACKAGES)

ARM_COMMAND = $(shell cat build/arm/emulator) build/arm/bin/sprat

# The Cortex-A72 has the baseline's instructions, and the Neoverse N1 has dot products too.
test-arm: $(VENV)/test.installed build arm-build
	QEMU_CPU=cortex-a72 GTEST_FILTER='$(WITHOUT_FORK)' $(CTEST) build/arm -R 'kernels|engine|api'
	QEMU_CPU=cortex-a72 $(call RUN_WITH,$(ARM_COMMAND))
	QEMU_CPU=neoverse-n1 GTEST_FILTER='*integer*' $(CTEST) build/arm -R kernels
	QEMU_CPU=neoverse-n1 $(call RUN_WITH,$(ARM_COMMAND)) -k int

arm-build: system-packages
	@scripts/install-packages.sh $(EMULATION_PACKAGES)
	scripts/fetch-arm-sysroot.sh build/arm-sysroot $(ARM_PACKAGES)
	cmake -S . -G Ninja --log-level=NOTICE -DSPRAT_TESTS=ON --toolchain cmake/aarch64.cmake -B build/arm
	cmake --build build/arm --target kernels_test engine_test api_test sprat_cli

# A CPU that has nothing later than SSE2.
OLD_X86 := qemu-x86_64 -cpu qemu64,-sse3,-cx16

test-old-x86: $(VENV)/test.installed build
	@scripts/install-packages.sh qemu-user
	cmake --build build --target kernels_test engine_test api_test
	for name in kernels engine api; do \
		$(OLD_X86) build/tests/cpp/$${name}_test --gtest_brief=1 --gtest_filter='$(WITHOUT_FORK)' || exit; \
	done
	$(call RUN_WITH,$(OLD_X86) build/bin/sprat)

# Prints the node tests that do not end as listed, and brings docs/onnx.md up to date.
onnx-report: $(VENV)/test.installed build
	$(PYTHON) tests/python/node_cases.py $(ARGS)

# For example: make bench-networks ARGS="resnet18 --threads 2 --quick"
bench-networks: $(VENV)-models/installed build
	cmake --build build --target fma_peak
	$(MODELS_PYTHON) -m bench $(ARGS)

bench: $(VENV)/full.installed $(VENV)/releases/installed binding-tools bench-networks
	$(MODELS_PYTHON) -m bench.quantised
	$(MODELS_PYTHON) -m bench.operators
	$(MODELS_PYTHON) -m bench.costs
	cmake --build build
	$(MODELS_PYTHON) -m bench.from_c
	$(PYTHON) -m bench.extensions
	$(PYTHON) -m bench.forests
	$(PYTHON) -m bench.compiled
	$(PYTHON) -m bench.features
	$(PYTHON) -m bench.ray_scoring
	$(PYTHON) -m bench.bindings
	$(PYTHON) -m bench.growth

# For example: make models ARGS="silero piper". transformers needs an older tokenizers than the
# demo does, so this has an environment of its own.
models: $(VENV)-models/installed build
	$(MODELS_PYTHON) -m bench.zoo $(ARGS)

# Installs nothing, since such machines are often offline: see scripts/gpu-check.sh.
gpu-check:
	scripts/gpu-check.sh

lint: $(VENV)/test.installed binding-tools configure
	@scripts/install-packages.sh $(LINT_PACKAGES)
	@echo clang-format
	@clang-format-14 --dry-run --Werror $(call files,'*.c' '*.cl' '*.cpp' '*.h' '*.hpp')
	@echo clang-tidy
	@$(CONFIGURE) -B build/lint -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON # Clang cannot read GCC's.
	@printf '%s\n' $(filter-out $(UNBUILT),$(call files,'*.c' '*.cpp')) | xargs -n 1 -P "$$(nproc)" \
		clang-tidy-14 -p build/lint --quiet --extra-arg=-w --extra-arg=-fno-caret-diagnostics
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy
	rubocop
	cargo fmt --all --check
	cmake --build build --target sprat
	SPRAT_PREFIX=$(CURDIR)/build cargo clippy --offline --workspace --all-targets -- --deny warnings

format: $(VENV)/test.installed binding-tools
	@scripts/install-packages.sh $(LINT_PACKAGES)
	@clang-format-14 -i $(call files,'*.c' '*.cl' '*.cpp' '*.h' '*.hpp')
	$(PYTHON) -m ruff format .
	rubocop --fix-layout
	cargo fmt --all

clean:
	rm -rf build

configure: system-packages $(VENV)/demo.installed
	@scripts/fetch-onnxruntime-headers.sh $(CURDIR)/build/onnxruntime
	$(CONFIGURE) -B build

system-packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES)

binding-tools:
	@scripts/install-packages.sh $(RUBY_PACKAGES) $(RUST_PACKAGES)

$(PYTHON): | system-packages
	python3 -m venv $(VENV)

$(VENV)/%.installed: $(wildcard scripts/requirements/*.txt) | $(PYTHON)
	@echo "Installing the Python packages of scripts/requirements/$*.txt into $(VENV)"
	$(PYTHON) -m pip install --quiet --requirement scripts/requirements/$*.txt
	@touch $@

# The stable ABI's wheel is built with the oldest Python that it serves.
build/stable-abi/installed: scripts/requirements/wheel.txt
	python=$$(scripts/find-python.sh 3.12) && "$$python" -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	@touch $@

# Old releases that serve as peers, kept off Python's path. DLR's package reports usage when it is
# imported, so its wheel is only fetched, for the libdlr.so in it.
$(VENV)/releases/installed: | $(PYTHON)
	$(PYTHON) -m pip download --quiet --no-deps --dest $(@D) dlr==1.6.0
	for version in 0.93 3.9.1; do \
		$(PYTHON) -m pip install --quiet --no-deps --upgrade --target $(@D)/treelite-$$version \
			treelite==$$version treelite-runtime==$$version || exit; \
	done
	@touch $@

$(VENV)-models/installed: $(wildcard scripts/requirements/*.txt) | system-packages
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement scripts/requirements/models.txt
	$(@D)/bin/pip install --quiet --no-deps --requirement scripts/requirements/model-files.txt
	@touch $@
