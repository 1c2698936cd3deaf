BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))

$(BUILD)/bench/%: bench/%.c $(BUILD)/libmemprof.so
	@mkdir -p $(@D)
	@$(CC) -O2 -g -pthread $(WARNINGS) $(INCLUDES) $< $(LINK_MEMPROF) -o $@

.PHONY: bench bench-build
bench-build: all $(BENCH_PROGRAMS)

# ONLY=word runs the groups whose name has that word.
bench:
	@scripts/setup build demo test bench
	@$(MAKE) $(JOBS) bench-build
	@$(VENV)/python -B bench/run.py $(ONLY)
