# Nothing that is installed names its prefix, so the tree can be moved.
ROOT = $(DESTDIR)$(PREFIX)
PYTHON ?= python3

$(BUILD)/memprof.1: packaging/manual $(BUILD)/memprof
	@packaging/manual $(BUILD)/memprof >$@.new && mv $@.new $@

$(BUILD)/memprof.pc $(BUILD)/memprof-config-version.cmake: $(BUILD)/%: packaging/%.in pyproject.toml
	@mkdir -p $(@D)
	@sed 's/@VERSION@/$(VERSION)/' $< >$@

.PHONY: install deb wheel
install: all $(BUILD)/memprof.1 $(BUILD)/memprof.pc $(BUILD)/memprof-config-version.cmake
	install -D -m 755 -t "$(ROOT)/bin" $(BUILD)/memprof
	install -D -m 644 -t "$(ROOT)/lib" $(BUILD)/libmemprof.so.0 $(ROCPROFILER_ENTRY)
	ln -sf libmemprof.so.0 "$(ROOT)/lib/libmemprof.so"
	install -D -m 644 -t "$(ROOT)/include" $(wildcard include/*)
	install -D -m 644 -t "$(ROOT)/lib/pkgconfig" $(BUILD)/memprof.pc
	install -D -m 644 -t "$(ROOT)/lib/cmake/memprof" packaging/memprof-config.cmake $(BUILD)/memprof-config-version.cmake
	install -D -m 644 -t "$(ROOT)/share/man/man1" $(BUILD)/memprof.1
	install -D -m 644 packaging/completion.bash "$(ROOT)/share/bash-completion/completions/memprof"
	install -D -m 644 -t "$(ROOT)/share/doc/memprof" LICENSE README.md CONTRIBUTING.md
	install -D -m 644 -t "$(ROOT)/share/doc/memprof/docs" $(wildcard docs/*)
	install -D -m 644 -t "$(ROOT)/share/doc/memprof/samples" $(wildcard samples/*.[ch] samples/*.py)
	install -D -m 644 -t "$(ROOT)/share/doc/memprof/samples/gpu" $(wildcard samples/gpu/*.cu samples/gpu/*.cpp)

deb:
	@rm -rf $(BUILD)/deb
	@$(MAKE) $(JOBS) install DESTDIR=$(BUILD)/deb/root PREFIX=/usr >/dev/null
	@packaging/deb $(BUILD)/deb $(VERSION) $(BUILD)

wheel:
	$(PYTHON) -m pip wheel --no-deps --wheel-dir $(BUILD) .
