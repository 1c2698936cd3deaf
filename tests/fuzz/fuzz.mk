# make fuzz runs each target for FUZZ_SECONDS. What one finds is left in build/fuzz/work, as crash-* or timeout-*.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS := $(addprefix fuzz-,snapshot spool pickle trace pprof packed configuration)
# Adding 0 to the null pointer of an empty vector is harmless, and pointer-overflow would stop at it.
FUZZ := CC=clang BUILD=$(BUILD)/fuzz CFLAGS='-O1 -g' SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=pointer-overflow -fno-sanitize-recover=all'

$(BUILD)/fuzzer: $(call objects,tests/fuzz/fuzz.c $(filter-out src/cli/main.c,$(COMMAND_SOURCES)))
	@$(CC) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer -Wl,--wrap=symbols_open $^ $(COMMAND_LIBS) -o $@

.PHONY: fuzz fuzz-build $(FUZZ_TARGETS)
fuzz: test-setup
	@scripts/setup fuzz
	@$(MAKE) $(JOBS) $(TEST_CUDA) fuzz-build
	@$(MAKE) $(JOBS) -k $(FUZZ_TARGETS)

fuzz-build: test-build
	@$(MAKE) $(FUZZ) $(BUILD)/fuzz/fuzzer
	@mkdir -p $(BUILD)/fuzz/work && cd $(BUILD)/fuzz/work && $(VENV)/python -B $(CURDIR)/tests/fuzz/seed.py

$(FUZZ_TARGETS): fuzz-%:
	@cd $(BUILD)/fuzz/work && FUZZ_TARGET=$* ../fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=16384 -len_control=10 \
		-artifact_prefix=$*- $* >$*.log 2>&1; status=$$?; echo "$*: $$(grep -m1 '^Done\|^SUMMARY' $*.log)"; exit $$status
