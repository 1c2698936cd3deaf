# For programs one folder below the library.
LINK_MEMPROF = -L$(BUILD) -Wl,-rpath,'$$ORIGIN/..' -Wl,--as-needed -lmemprof
SAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard samples/*.c))

$(BUILD)/samples/heat: LINK_MEMPROF =
$(BUILD)/samples/%: samples/%.c samples/device.h $(BUILD)/libmemprof.so
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -O2 -g $(WARNINGS) -Iinclude $< $(LINK_MEMPROF) -lOpenCL -o $@

.PHONY: samples demo
samples: $(SAMPLES)

# A second make, because what was just installed decides which back ends are built.
demo:
	@scripts/setup build demo
	@$(MAKE) $(JOBS) all samples
	$(BUILD)/memprof record -o $(BUILD)/demo/snap.bin $(BUILD)/samples/heat
	$(BUILD)/memprof render $(BUILD)/demo/snap.bin -o $(BUILD)/demo/mem.html
