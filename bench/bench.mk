BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))

$(BUILD)/bench/%: bench/%.c $(BUILD)/libmemprof.so
	@mkdir -p $(@D)
	@$(CC) -O2 -g -pthread $(WARNINGS) $(INCLUDES) $(filter %.c %.o,$^) $(LINK_MEMPROF) -o $@

$(BUILD)/bench/pause: $(call objects,src/format/spool_copy.c src/base/error.c)

.PHONY: bench bench-build
bench-build: all sim-build $(BENCH_PROGRAMS)

# ONLY=word runs the groups whose name has that word.
bench: test-setup
	@scripts/setup bench
	@$(MAKE) $(JOBS) $(TEST_CUDA) bench-build
	@$(VENV)/python -B bench/run.py $(ONLY)
