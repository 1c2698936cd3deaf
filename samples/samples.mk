# For programs one folder below the library.
LINK_MEMPROF = -L$(BUILD) -Wl,-rpath,'$$ORIGIN/..' -Wl,--as-needed -lmemprof
SAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard samples/*.c))

$(BUILD)/samples/heat: LINK_MEMPROF =
$(BUILD)/samples/%: samples/%.c samples/device.h $(BUILD)/libmemprof.so
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -O2 -g $(WARNINGS) -Iinclude $< $(LINK_MEMPROF) -lOpenCL -o $@

.PHONY: samples demo tutorial manual examples-build
samples: $(SAMPLES)

# A second make, because what was just installed decides which back ends are built.
demo:
	@scripts/setup build demo
	@$(MAKE) $(JOBS) all samples
	$(BUILD)/memprof record -o $(BUILD)/demo/snap.bin $(BUILD)/samples/heat
	$(BUILD)/memprof render $(BUILD)/demo/snap.bin -o $(BUILD)/demo/mem.html

RUN_EXAMPLES = $(TEST_CUDA) $(VENV)/python -B tests/e2e/examples.py

# A shell in which the manual's commands work with no GPU.
tutorial: examples-build
	@$(RUN_EXAMPLES) shell $(BUILD)/tutorial

# Writes what the manual's commands print into its pages. QUICK=1 leaves the slow ones as they are.
manual: examples-build
	@$(RUN_EXAMPLES) rewrite $(BUILD)/manual $(if $(QUICK),--quick)

examples-build: test-setup
	@$(MAKE) $(JOBS) $(TEST_CUDA) all samples simulator
