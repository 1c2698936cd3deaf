# The simulated runtimes and the programs that run on them. They are for tests only, and are never installed.
SITE_PACKAGES = $(shell echo $(TOOLS)/venv/lib/python3*/site-packages)
CUDA_WHEELS = $(SITE_PACKAGES)/nvidia/cu13
# Where there is no CUDA 13 toolkit, the tests' Python packages stand in for one.
TEST_CUDA = CUDA_HOME=$(if $(wildcard $(CUDA_HOME)/lib64/libcupti.so.13),$(CUDA_HOME),$(CUDA_WHEELS))
ROCM7_FLAGS = -isystem tests/sim/include -isystem $(SITE_PACKAGES)/triton/backends/amd/include

SIM := $(BUILD)/sim
SIM_HEADERS := $(wildcard tests/sim/*.h)
SIM_CC = mkdir -p $(@D) && echo "  CC  $@" && $(CC) -O2 -g -fPIC -shared -pthread $(WARNINGS) $(1) $(INCLUDES) \
	$(filter %.c,$^) -Wl,-soname,$(@F),-rpath,'$$ORIGIN' -L$(SIM) $(addprefix -l:,$(notdir $(filter $(SIM)/%,$^))) -ldl -o $@

$(SIM)/libsimgpu.so: tests/sim/gpu.c src/base/map.c $(SIM_HEADERS)
	@$(call SIM_CC)
$(SIM)/libcuda.so.1: tests/sim/cuda_driver.c $(SIM)/libsimgpu.so
	@$(call SIM_CC)
# PyTorch preloads the second, and gets the calls that it lacks from the real runtime. The manual's examples preload the
# third, whose name makes memprof leave its frames out of sites, as it does the real runtime's.
$(SIM)/libcudart.so.13 $(SIM)/libsimcudart.so $(SIM)/libcudart-preloaded.so: tests/sim/cuda_runtime.c $(SIM)/libcuda.so.1 $(SIM)/libsimgpu.so
	@$(call SIM_CC)
$(SIM)/libsimblas.so: tests/sim/cublas.c
	@$(call SIM_CC)
$(BUILD)/generated/cuda_call_names.h:
	@mkdir -p $(@D)
	@$(CC) $(INCLUDES) -include cupti.h -E -x c /dev/null | \
		sed -n 's/^ *CUPTI_\(DRIVER\|RUNTIME\)_TRACE_CBID_\(_*cu[A-Za-z0-9_]*\) *=.*/CALL(\1, \2)/p' >$@
$(SIM)/libcupti.so.13: tests/sim/cupti.c $(BUILD)/generated/cuda_call_names.h $(SIM)/libcuda.so.1 $(SIM)/libsimgpu.so
	@$(call SIM_CC,-I$(BUILD)/generated -Xlinker -Bsymbolic)
$(SIM)/libnvidia-ml.so.1: tests/sim/nvml.c $(SIM)/libsimgpu.so
	@$(call SIM_CC,-idirafter $(CUDA_WHEELS)/include)
$(SIM)/librocprofiler-register.so.0: tests/sim/rocprofiler_register.c $(SIM_HEADERS)
	@$(call SIM_CC,$(ROCM7_FLAGS))
$(SIM)/libamdhip64.so.7: tests/sim/hip.c $(SIM)/libsimgpu.so $(SIM)/librocprofiler-register.so.0
	@$(call SIM_CC,$(ROCM7_FLAGS) -Xlinker --version-script=tests/sim/hip.map)
	@ln -sf $(@F) $(SIM)/libamdhip64.so
# The folder above is a ROCm with no SDK, as in most PyTorch wheels. With this one first in the path, it has the SDK.
$(SIM)/sdk/librocprofiler-sdk.so: tests/sim/rocprofiler.c $(SIM)/libsimgpu.so $(SIM)/librocprofiler-register.so.0
	@$(call SIM_CC,$(ROCM7_FLAGS))
	@cp $(SIM)/librocprofiler-register.so.0 $(@D)

SIM_LIBRARIES := $(addprefix $(SIM)/,libcudart.so.13 libsimcudart.so libsimblas.so libcupti.so.13 libnvidia-ml.so.1 \
	libcudart-preloaded.so libamdhip64.so.7 sdk/librocprofiler-sdk.so)

# Each scenario program is built for each runtime, alone and linked with the library.
PORT := $(BUILD)/gpu
PORT_cuda = -DAPI_CUDA -L$(SIM) -Wl,-rpath-link,$(SIM) -l:libcudart.so.13 -l:libcuda.so.1
PORT_hip = -DAPI_HIP $(ROCM7_FLAGS) -L$(SIM) -Wl,-rpath-link,$(SIM) -l:libamdhip64.so.7
PORT_opencl = -lOpenCL
LINKED = -L$(BUILD) -Wl,-rpath,'$$ORIGIN/..',--no-as-needed -lmemprof
PORT_CC = mkdir -p $(@D) && echo "  CC  $@" && $(CC) -O1 -g -pthread $(WARNINGS) $(INCLUDES) $< -ldl -o $@

define port_rules
$(PORT)/%-$(1): tests/gpu/%.c tests/gpu/port.h $(SIM_LIBRARIES)
	@$$(PORT_CC) $$(PORT_$(1)) $$(PORT_EXTRA)
$(PORT)/%-$(1)-linked: tests/gpu/%.c tests/gpu/port.h $(SIM_LIBRARIES) | $(BUILD)/libmemprof.so
	@$$(PORT_CC) $$(LINKED) $$(PORT_$(1)) $$(PORT_EXTRA)
endef
$(foreach api,cuda hip opencl,$(eval $(call port_rules,$(api))))
$(PORT)/own_profiler-cuda: PORT_EXTRA = -l:libcupti.so.13
HOLDERS := $(foreach api,cuda hip opencl,$(PORT)/holder-$(api) $(PORT)/holder-$(api)-linked)
$(HOLDERS): private PORT_EXTRA = -fsanitize=address

port_programs = $(foreach name,$(1:%=suite-%) $(patsubst %,vendor-%,$(filter-out opencl,$(1))),$(PORT)/$(name) $(PORT)/$(name)-linked)

.PHONY: simulator sim-build
simulator: $(SIM_LIBRARIES)

sim-build: all $(HOLDERS) $(call port_programs,cuda hip opencl) $(PORT)/own_profiler-cuda $(PORT)/experiments-cuda \
	$(PORT)/experiments-cuda-linked $(PORT)/liblast_words.so $(patsubst %,$(PORT)/regions-%-linked,cuda hip opencl) \
	$(patsubst %,$(PORT)/busy-%,cuda hip opencl)
	@$(MAKE) BUILD=$(BUILD)/rocm7 HIP_FLAGS='$(ROCM7_FLAGS)' $(BUILD)/rocm7/libmemprof.so $(BUILD)/rocm7/libmemprof-rocprofiler.so
	@cp -u $(BUILD)/memprof $(BUILD)/rocm7/
