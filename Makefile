# make          builds build/memprof and build/libmemprof.so, and installs nothing
# make demo     installs what is missing, records a sample and writes its page
# make test     installs what is missing and runs the tests; also test-full, lint, format, generate, bench
# make install  honours PREFIX and DESTDIR; also deb, wheel
# make dist     builds a wheel and a tarball that run on any node; gpu-kit adds the hardware suite, test-gpu runs it

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PROTOC ?= protoc-c
TOOLS := $(or $(MEMPROF_TOOLS),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/memprof)
MAKEFLAGS += --no-print-directory
JOBS := -j$(shell nproc)

PACKAGES := cairo freetype2 jansson libarchive libdw libelf liblzma libprotobuf-c libzstd sqlite3 yaml-0.1 zlib
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Wno-missing-field-initializers $(if $(WERROR),-Werror)
# The code that protobuf-c writes for the schema of pprof.
PPROF_CODE := $(BUILD)/obj/generated/pprof.pb-c
INCLUDES := -D_GNU_SOURCE -Isrc -Iinclude -I. -isystem $(dir $(PPROF_CODE)) -DMEMPROF_VERSION='"$(VERSION)"' \
	-DMEMPROF_MULTIARCH='"$(shell $(CC) -print-multiarch 2>/dev/null)"' \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
COMPILE = $(CC) -std=gnu11 -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -ffunction-sections -pthread \
	$(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP
ARCHIVE_LIBS := -larchive
COMMAND_LIBS := $(patsubst -larchive,$(ARCHIVE_LIBS),$(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null)) -lbz2 -lstdc++ -lm -ldl

# A back end whose headers are missing is left out.
has_header = $(shell $(CC) $(INCLUDES) $(2) $(CPPFLAGS) -include $(1) -E -x c /dev/null >/dev/null 2>&1 && echo yes)
CUDA_HOME ?= $(or $(CUDA_PATH),$(patsubst %/bin/nvcc,%,$(shell command -v nvcc)),/usr/local/cuda)
ROCM_PATH ?= /opt/rocm
# /usr/include must not be named again, or it would come before the compiler's own headers.
system_folders = $(addprefix -isystem ,$(filter-out /usr/include,$(wildcard $(1))))
CUDA_FLAGS ?= $(call system_folders,$(CUDA_HOME)/include $(CUDA_HOME)/extras/CUPTI/include)
# `pip install` brings a spare set of headers, for a machine with no toolkit or only a part of one.
ifdef SPARE_CUDA_HEADERS
ifeq ($(and $(call has_header,cupti.h,$(CUDA_FLAGS)),$(call has_header,nvtx3/nvToolsExt.h,$(CUDA_FLAGS))),)
CUDA_FLAGS := -isystem $(SPARE_CUDA_HEADERS)
endif
endif
HIP_FLAGS ?= $(call system_folders,$(ROCM_PATH)/include)
INCLUDES += $(CUDA_FLAGS) $(HIP_FLAGS) -D__HIP_PLATFORM_AMD__ -DMEMPROF_CUDA_HOME='"$(CUDA_HOME)"'
BACKENDS := $(strip $(if $(and $(call has_header,cupti.h),$(call has_header,nvtx3/nvToolsExt.h)),cuda) \
	$(if $(call has_header,hip/hip_runtime_api.h),hip) $(if $(call has_header,CL/cl_layer.h),opencl) torch)
ROCPROFILER := $(if $(filter hip,$(BACKENDS)),$(call has_header,rocprofiler-sdk/rocprofiler.h))
INCLUDES += -DMEMPROF_BACKENDS='"$(BACKENDS)"' -DMEMPROF_ROCPROFILER=$(if $(ROCPROFILER),1,0)
# The viewer's modules as one script, since a page that opens from a file cannot import. `make generate` writes it, and
# it is committed, so that a build needs no bundler.
VIEWER_BUNDLE := render/viewer/generated/bundle.js
BACKEND_FOLDERS := $(BACKENDS) python cupy machine $(if $(filter cuda hip,$(BACKENDS)),gpu) $(if $(ROCPROFILER),hip/sdk)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
BASE_SOURCES := $(wildcard src/base/*.c src/format/*.c)
sources_in = $(sort $(shell find $(1) -name '*.c'))
RECORDER_SOURCES := $(filter-out src/capture/backends/%,$(call sources_in,src/capture))
# See src/capture/stacks/loader.c.
RECORDER_LINK := -Wl,--wrap=dl_iterate_phdr
LIBRARY_SOURCES := $(filter-out src/format/container.c %/hip/sdk/entry.c, \
	$(RECORDER_SOURCES) $(wildcard $(BACKEND_FOLDERS:%=src/capture/backends/%/*.c)) $(BASE_SOURCES))
MODEL_SOURCES := $(BASE_SOURCES) $(call sources_in,$(addprefix src/,symbols profile frameworks import analysis advice report export)) \
	generated/pprof.pb-c.c
COMMAND_SOURCES := $(MODEL_SOURCES) $(call sources_in,render $(addprefix src/,launch bench share cli))

.PHONY: all clean check-packages FORCE
ROCPROFILER_ENTRY := $(if $(ROCPROFILER),$(BUILD)/libmemprof-rocprofiler.so)
all: $(BUILD)/memprof $(BUILD)/libmemprof.so $(ROCPROFILER_ENTRY)

check-packages:
	@$(PKG_CONFIG) --exists $(PACKAGES) || { \
		echo "Some of these libraries are missing: $(PACKAGES)."; \
		echo "On Debian or Ubuntu, scripts/setup build installs them."; exit 1; }

$(PPROF_CODE).h: src/format/pprof.proto | check-packages
	@mkdir -p $(@D)
	@command -v $(firstword $(PROTOC)) >/dev/null || { \
		echo "$(PROTOC), protobuf-c's compiler, is missing. On Debian or Ubuntu, scripts/setup build installs it."; exit 1; }
	@$(PROTOC) --c_out=$(@D) -I$(<D) $<

$(PPROF_CODE).o: $(PPROF_CODE).h
	@$(COMPILE) -c $(PPROF_CODE).c -o $@

PPROF_USERS := src/import/pprof.c src/import/jax_profile.c src/export/pprof.c
$(call objects,$(PPROF_USERS)): $(PPROF_CODE).h

$(BUILD)/obj/%.o: %.c | check-packages
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -c $< -o $@

# Changes when a toolkit comes or goes, so that what lists the back ends is built again.
$(BUILD)/backends: FORCE
	@mkdir -p $(@D)
	@echo '$(BACKENDS) $(ROCPROFILER)' | cmp -s - $@ || echo '$(BACKENDS) $(ROCPROFILER)' >$@

$(call objects,src/format/launch.c src/cli/commands/doctor.c src/cli/commands/record.c): $(BUILD)/backends

# What the assembler embeds, the compiler does not list.
$(BUILD)/obj/src/capture/backends/torch/agent.o: src/python/memprof/_operators.py $(wildcard src/python/memprof/_agent/*.py)
$(BUILD)/obj/src/launch/attach/stub.o: src/launch/attach/stub.s
$(BUILD)/obj/src/bench/model.o: src/bench/builtin_model.py
$(call objects,$(wildcard render/page/*.c)): $(VIEWER_BUNDLE) $(wildcard render/viewer/*.html render/viewer/*.css)

# An event passes through some twenty of these files, which link-time optimization makes into one stretch of code. The
# objects have ordinary code too, for the tests that link them. A compiler that lacks GCC's flags does without.
EVENT_SOURCES := src/capture/api.c src/capture/backends/cuda/records.c $(call sources_in,src/capture/recorder src/capture/stacks) \
	$(patsubst %,src/capture/backends/torch/%.c,agent autograd birth calls current_stream garbage holders in_place job \
	operators pool_facts pool_segments ranges settings shapes tensors tracker)
LTO_FLAGS := -flto -flto-partition=one -ffat-lto-objects
LTO ?= $(if $(SANITIZE),,$(shell $(CC) $(LTO_FLAGS) -Werror -shared -x c /dev/null -o /dev/null 2>/dev/null && echo $(LTO_FLAGS)))
$(call objects,$(EVENT_SOURCES)): COMPILE += $(LTO)
$(BUILD)/libmemprof.so.0: override LDFLAGS += $(LTO)

$(BUILD)/memprof: $(call objects,$(COMMAND_SOURCES))
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -pthread $^ $(COMMAND_LIBS) -o $@

# The unwinder is linked in and hidden, so that it cannot take over the program's exceptions. The library is never
# unloaded, since runtimes keep pointers into it.
$(BUILD)/libmemprof.so.0 $(BUILD)/checked/libmemprof.so.0: $(call objects,$(LIBRARY_SOURCES)) src/capture/exports.map
	@echo "  LD  $@"
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -shared -pthread -static-libgcc -Wl,-soname,$(@F),-z,nodelete,-z,now \
		$(RECORDER_LINK) -Wl,--gc-sections,--exclude-libs=ALL,-Bsymbolic,--version-script=src/capture/exports.map $(filter %.o,$^) -ldl -o $@

$(BUILD)/libmemprof.so: $(BUILD)/libmemprof.so.0
	@ln -sf $(<F) $@

$(BUILD)/libmemprof-rocprofiler.so: $(call objects,src/capture/backends/hip/sdk/entry.c)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -o $@

clean:
	rm -rf $(BUILD)

include packaging/packaging.mk packaging/dist.mk
-include samples/samples.mk tests/tests.mk bench/bench.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
