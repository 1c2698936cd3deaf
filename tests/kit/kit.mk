# make gpu-kit: one folder to carry to a GPU node, with the portable build, the programs and jobs, and `run`.
KIT := $(BUILD)/gpu-kit
KIT_PROGRAMS := $(foreach name,suite-cuda vendor-cuda experiments-cuda suite-hip vendor-hip,$(name) $(name)-linked) \
	liblast_words.so
KIT_SIMULATORS := libsimgpu.so libcuda.so.1 libcudart.so.13 libsimcudart.so libsimblas.so libcupti.so.13 \
	libnvidia-ml.so.1 libamdhip64.so.7 librocprofiler-register.so.0

$(PORT)/liblast_words.so: tests/kit/last_words.c
	@$(call SIM_CC)

.PHONY: gpu-kit test-gpu
gpu-kit: dist-tree
	@$(MAKE) -s $(JOBS) $(PORTABLE) $(addprefix $(BUILD)/portable/gpu/,$(KIT_PROGRAMS)) \
		$(addprefix $(BUILD)/portable/sim/,$(KIT_SIMULATORS))
	@rm -rf $(KIT) && mkdir -p $(KIT)/programs $(KIT)/sim $(KIT)/sources
	@cp -R $(DIST_TREE) $(KIT)/memprof
	@cp $(addprefix $(BUILD)/portable/gpu/,$(KIT_PROGRAMS)) $(KIT)/programs
	@cp $(addprefix $(BUILD)/portable/sim/,$(KIT_SIMULATORS)) $(KIT)/sim
	@$(DIST_TOOLS)/bin/patchelf --remove-rpath $(KIT)/programs/* $(KIT)/sim/*
	@cd tests/sim && cp --parents static_runtime/*.py $(abspath $(KIT))/sim
	@cp --parents tests/gpu/*.[ch] tests/programs/scenario.h tests/programs/apart.h $(KIT)/sources
	@cd tests/kit && cp --parents run snapfile.py runner/*.py cases/*.py jobs/*.py jobs/*.cu $(abspath $(KIT))
	@cp docs/hardware.md $(KIT)/README.md
	@echo "$(VERSION) $$(git describe --always --dirty 2>/dev/null)" >$(KIT)/VERSION
	@echo "$(KIT)"

# CASES=names runs only those.
test-gpu: gpu-kit
	$(KIT)/run $(BUILD)/gpu-results $(CASES)
