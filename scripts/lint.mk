# make lint       checks what has changed since it last passed
# make lint-deep  the same, with the analyzer following as many paths as it does by default
# make format     mends what the formatters can
# make generate   writes the committed files that follow from others: constants from the C headers, the viewer's bundle

# A check that has passed leaves a stamp here, which depends on all that the check reads.
LINT := $(BUILD)/lint
STAMP = mkdir -p $(@D) && touch $@

files_in = $(sort $(shell find $(1) -type f \( $(patsubst %,-name '%' -o,$(2)) -false \)))
C_FILES := $(call files_in,src render include tests samples bench,*.[ch] *.[ch]pp *.cu *.hip)
TYPED_PYTHON := bench packaging scripts src/bench src/python setup.py
VIEWER_FILES := $(filter-out $(VIEWER_BUNDLE),$(call files_in,render/viewer tests/viewer,*.js *.ts *.css *.json))
SHELL_FILES := .ci/run scripts/setup packaging/deb packaging/manual $(wildcard packaging/*.bash)
# The tools' flags and releases.
LINT_SETTINGS := scripts/lint.mk scripts/setup scripts/requirements-lint.txt

BIOME := $(TOOLS)/biome/bin/biome
CONSTANTS = $(VENV)/python -B scripts/generate_constants.py $(1) $(CC) -std=gnu11 $(INCLUDES) $(CPPFLAGS)
BUNDLE := $(TOOLS)/esbuild/bin/esbuild render/viewer/main.js --bundle --format=esm --target=es2022 --charset=utf8 \
	--minify --line-limit=120 --log-level=warning --banner:js='// Written by `make generate`. Do not edit.'

# Has the names of the files, so that removing or renaming one, which may break another, counts as a change.
$(LINT)/%.names: FORCE
	@mkdir -p $(@D)
	@echo '$(NAMES)' | cmp -s - $@ || echo '$(NAMES)' >$@

$(LINT)/%.formatted: % .clang-format scripts/lint.mk
	@clang-format --dry-run --Werror $<
	@$(STAMP)

# At its default of 225,000 steps for each function, the analyzer alone can take longer than all the tests.
TIDY_STEPS := 25000
# clang-tidy writes no list of the headers that it read, so the compiler does.
TIDY_COMPILE = -std=gnu11 $(TIDY_FLAGS) $(INCLUDES) $(CPPFLAGS)
$(LINT)/%.tidy: % .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(TIDY_COMPILE) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(TIDY_COMPILE) -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS) \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

$(LINT)/tests/sim/%.tidy $(LINT)/src/capture/backends/hip/sdk/%.tidy: TIDY_FLAGS = $(ROCM7_FLAGS) \
	-idirafter $(CUDA_WHEELS)/include -I$(BUILD)/generated
$(LINT)/tests/sim/cupti.c.tidy: $(BUILD)/generated/cuda_call_names.h
$(PPROF_USERS:%=$(LINT)/%.tidy): $(PPROF_CODE).h
$(LINT)/tests/gpu/%.tidy: TIDY_FLAGS = -DAPI_CUDA

$(LINT)/viewer.names: NAMES = $(VIEWER_FILES)
$(LINT)/viewer: $(VIEWER_FILES) $(VIEWER_BUNDLE) $(LINT)/viewer.names biome.json $(LINT_SETTINGS)
	$(BIOME) ci --colors=off
	tsc -p render/viewer
	@$(BUNDLE) | cmp -s - $(VIEWER_BUNDLE) || { echo '$(VIEWER_BUNDLE) is stale; run `make generate`'; exit 1; }
	@$(STAMP)

$(LINT)/shell: $(SHELL_FILES) $(LINT_SETTINGS)
	shellcheck $(SHELL_FILES)
	@$(STAMP)

.PHONY: lint lint-deep lint-checks lint-python lint-constants tidy format generate

# These two keep caches of their own.
lint-python:
	$(VENV)/ruff check -q
	$(VENV)/ruff format -q --check
	$(VENV)/mypy $(TYPED_PYTHON)

lint-constants:
	@$(call CONSTANTS,--check)

tidy: $(patsubst %,$(LINT)/%.tidy,$(filter %.c,$(C_FILES)))

lint-checks: lint-constants lint-python $(LINT)/viewer $(LINT)/shell $(C_FILES:%=$(LINT)/%.formatted) tidy

lint: test-setup
	@scripts/setup lint
	@$(MAKE) $(JOBS) $(TEST_CUDA) -k lint-checks

lint-deep:
	@$(MAKE) lint LINT=$(BUILD)/lint-deep TIDY_STEPS=225000

generate:
	@scripts/setup lint
	@$(call CONSTANTS)
	@$(BUNDLE) --outfile=$(VIEWER_BUNDLE)

format:
	@clang-format -i $(C_FILES)
	@$(BIOME) check --write --colors=off
	@$(VENV)/ruff format -q
	@$(VENV)/ruff check -q --fix

-include $(shell find $(LINT) -name '*.d' 2>/dev/null)
