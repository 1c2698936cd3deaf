VENV := $(TOOLS)/venv/bin
ASAN := BUILD=$(BUILD)/asan CFLAGS='-O1 -g' SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
TSAN := BUILD=$(BUILD)/tsan CFLAGS='-O1 -g' SANITIZE='-fsanitize=thread -Wno-tsan'

include tests/sim/sim.mk tests/kit/kit.mk tests/fuzz/fuzz.mk

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
.SECONDARY:

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(call objects,$(MODEL_SOURCES) $(RECORDER_SOURCES))
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(SANITIZE) -pthread $^ $(RECORDER_LINK) $(COMMAND_LIBS) -lcmocka -o $@

$(BUILD)/programs/%: tests/programs/%.c $(wildcard tests/programs/*.h) $(BUILD)/libmemprof.so
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -O1 -g -pthread $(WARNINGS) -D_GNU_SOURCE -Iinclude -I. $< $(LINK_MEMPROF) -lOpenCL -o $@

$(BUILD)/checked/libmemprof.so.0: $(BUILD)/obj/tests/checked/stacks.o
$(BUILD)/checked/libmemprof.so.0: LDFLAGS += -Wl,--wrap=stacks_intern
$(BUILD)/checked/memprof: $(BUILD)/memprof $(BUILD)/checked/libmemprof.so.0
	@cp $< $@

.PHONY: test test-full test-setup test-build unit-tests recorder-tests lint tidy format

unit-tests: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

# ThreadSanitizer needs a layout that the address randomization of newer kernels can break.
recorder-tests: $(BUILD)/unit/test_recorder
	@setarch -R $<

test-build: all samples sim-build $(PROGRAMS) $(BUILD)/checked/memprof

# A target of its own, so that the recipes below are expanded once it has installed what they look for.
test-setup:
	@scripts/setup build demo test

test test-full: test-setup
	@$(if $(filter test-full,$@),scripts/setup full && $(MAKE) dist gpu-kit)
	@$(MAKE) $(JOBS) $(TEST_CUDA) test-build unit-tests
	@$(MAKE) $(JOBS) $(ASAN) $(BUILD)/asan/memprof unit-tests
	@$(MAKE) $(JOBS) $(TSAN) recorder-tests
	$(TEST_CUDA) $(VENV)/pytest -q -rs $(if $(filter test,$@),-m 'not full')

SOURCE_FOLDERS := src render include tests samples bench
C_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cu' -o -name '*.hip')
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

$(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- -std=gnu11 $(TIDY_FLAGS) $(INCLUDES) $(CPPFLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

$(BUILD)/tidy/tests/sim/%.ok $(BUILD)/tidy/src/capture/backends/hip/sdk/%.ok: TIDY_FLAGS = $(ROCM7_FLAGS) -idirafter $(CUDA_WHEELS)/include -I$(BUILD)/generated
$(BUILD)/tidy/tests/sim/cupti.c.ok: $(BUILD)/generated/cuda_call_names.h
$(BUILD)/tidy/tests/gpu/%.ok: TIDY_FLAGS = -DAPI_CUDA

tidy: $(TIDY_STAMPS)

lint: test-setup
	@scripts/setup lint
	@clang-format --dry-run --Werror $(C_FILES)
	$(VENV)/ruff check -q
	$(VENV)/ruff format -q --check
	$(VENV)/mypy bench src/python packaging setup.py
	$(TOOLS)/biome/bin/biome ci --colors=off
	tsc -p render/viewer
	shellcheck .ci/run scripts/setup packaging/deb packaging/manual
	shellcheck --shell=bash packaging/completion.bash
	@$(MAKE) $(JOBS) $(TEST_CUDA) -k tidy

format:
	@clang-format -i $(C_FILES)
	@$(TOOLS)/biome/bin/biome check --write --colors=off
	@$(VENV)/ruff format -q
	@$(VENV)/ruff check -q --fix
