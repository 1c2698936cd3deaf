# make dist: a wheel and a tarball for any x86-64 Linux with glibc 2.28. They are built by conda-forge's compiler against
# that glibc, whatever this machine has.
DIST_TOOLS := $(TOOLS)/dist
DIST_HEADERS := $(TOOLS)/dist-headers
DIST_NAME := memprof-$(VERSION)-linux-x86_64
DIST_TREE := $(BUILD)/portable/$(DIST_NAME)
# libarchive is linked in, and so only the parts in use. Its shared library would bring libxml2 and 35 MB of ICU.
PORTABLE := BUILD=$(BUILD)/portable CC=$(DIST_TOOLS)/bin/x86_64-conda-linux-gnu-gcc \
	PKG_CONFIG='PKG_CONFIG_PATH= $(DIST_TOOLS)/bin/pkg-config.bin' SITE_PACKAGES=$(DIST_HEADERS) CUDA_HOME=/usr/local/cuda \
	CUDA_FLAGS='-isystem $(DIST_HEADERS)/nvidia/cu13/include' \
	HIP_FLAGS='-isystem $(DIST_HEADERS)/triton/backends/amd/include' \
	CPPFLAGS='-isystem $(DIST_TOOLS)/include -ffile-prefix-map=$(CURDIR)=. -ffile-prefix-map=$(TOOLS)=tools' \
	PROTOC='$(DIST_TOOLS)/bin/protoc --plugin=$(DIST_TOOLS)/bin/protoc-gen-c' \
	ARCHIVE_LIBS='-l:libarchive.a -lcrypto' \
	CFLAGS='-O2 -g' LDFLAGS='-Wl,--as-needed,-rpath-link,$(DIST_TOOLS)/lib'

.PHONY: dist dist-tree
dist-tree:
	@scripts/setup dist
	@rm -rf $(DIST_TREE)
	@$(MAKE) $(JOBS) $(PORTABLE) all
	@$(MAKE) $(PORTABLE) install PREFIX=$(abspath $(DIST_TREE)) DESTDIR= >/dev/null
	@$(DIST_TOOLS)/bin/python -B packaging/bundle.py $(DIST_TREE) $(DIST_TOOLS)

dist: dist-tree
	@rm -rf $(BUILD)/dist && mkdir -p $(BUILD)/dist
	@tar --owner=0 --group=0 --sort=name -C $(dir $(DIST_TREE)) -czf $(BUILD)/dist/$(DIST_NAME).tar.gz $(DIST_NAME)
	@MEMPROF_PORTABLE_TREE=$(abspath $(DIST_TREE)) $(DIST_TOOLS)/bin/python -m pip wheel -q --no-deps \
		--no-build-isolation --wheel-dir $(BUILD)/dist .
	@ls $(BUILD)/dist/*
