VENV := $(TOOLS)/venv/bin
# Each may start PyTorch or Chromium, so on a large machine memory runs out before cores do.
TEST_JOBS ?= auto --maxprocesses=8
ASAN := BUILD=$(BUILD)/asan CFLAGS='-O1 -g' SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
TSAN := BUILD=$(BUILD)/tsan CFLAGS='-O1 -g' SANITIZE='-fsanitize=thread -Wno-tsan'

include tests/sim/sim.mk tests/kit/kit.mk tests/clinic/clinic.mk tests/fuzz/fuzz.mk scripts/lint.mk

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
.SECONDARY:

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(call objects,$(MODEL_SOURCES) $(RECORDER_SOURCES))
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(SANITIZE) -fno-lto -pthread $^ $(RECORDER_LINK) $(WRAPPED) $(COMMAND_LIBS) -lcmocka -o $@

$(BUILD)/unit/test_report: WRAPPED = -Wl,--wrap=advice_of
$(BUILD)/unit/test_units: $(call objects,render/charts/ticks.c)
$(BUILD)/unit/test_folds: $(call objects,render/charts/labels.c)
$(BUILD)/unit/test_growth: $(call objects,src/capture/backends/torch/growth.c)

$(BUILD)/programs/%: tests/programs/%.c $(wildcard tests/programs/*.h) $(BUILD)/libmemprof.so
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -O1 -g -pthread $(WARNINGS) -D_GNU_SOURCE -Iinclude -I. $< $(LINK_MEMPROF) -lOpenCL -o $@

$(BUILD)/checked/libmemprof.so.0: $(BUILD)/obj/tests/checked/stacks.o
$(BUILD)/checked/libmemprof.so.0: LDFLAGS += -fno-lto -Wl,--wrap=stacks_intern
$(BUILD)/checked/memprof: $(BUILD)/memprof $(BUILD)/checked/libmemprof.so.0
	@cp $< $@

.PHONY: test test-full test-setup test-build unit-tests thread-tests viewer-tests

unit-tests: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

# ThreadSanitizer needs a layout that the address randomization of newer kernels can break.
thread-tests: $(BUILD)/unit/test_recorder $(BUILD)/unit/test_parallel
	@set -e; for test in $^; do setarch -R $$test; done

viewer-tests:
	@node --test $(wildcard tests/viewer/*.js)

test-build: all samples sim-build clinic-build $(PROGRAMS) $(BUILD)/checked/memprof

# A target of its own, so that the recipes below are expanded once it has installed what they look for.
test-setup:
	@scripts/setup build demo test

test test-full: test-setup
	@$(if $(filter test-full,$@),scripts/setup full && $(MAKE) dist gpu-kit)
	@$(MAKE) $(JOBS) $(TEST_CUDA) test-build unit-tests viewer-tests
	@$(MAKE) $(JOBS) $(ASAN) $(BUILD)/asan/memprof unit-tests
	@$(MAKE) $(JOBS) $(TSAN) thread-tests $(if $(filter test-full,$@),$(BUILD)/tsan/memprof)
	$(TEST_CUDA) $(VENV)/pytest -q -rs -n $(TEST_JOBS) --dist worksteal $(if $(filter test,$@),-m 'not full')
