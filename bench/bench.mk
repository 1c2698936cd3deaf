BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))

$(BUILD)/bench/%: bench/%.c $(BUILD)/libmemprof.so
	@mkdir -p $(@D)
	@$(CC) -O2 -g -pthread $(WARNINGS) $(INCLUDES) $< $(LINK_MEMPROF) -o $@

.PHONY: bench bench-build
bench-build: all sim-build $(BENCH_PROGRAMS)

# ONLY=word runs the groups whose name has that word.
bench: test-setup
	@scripts/setup bench
	@$(MAKE) $(JOBS) $(TEST_CUDA) bench-build
	@$(VENV)/python -B bench/run.py $(ONLY)
