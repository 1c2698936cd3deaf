# make clinic              records every job and its twin, judges what memprof says, and prints the table
# make clinic ONLY='a b'   only those jobs
# make clinic-judge        judges the recordings that are there, without recording
CLINIC := $(BUILD)/clinic
CLINIC_PROGRAMS := $(patsubst tests/clinic/jobs/%.c,$(BUILD)/clinic-programs/%,$(wildcard tests/clinic/jobs/*.c))
RUN_CLINIC = PYTHONPATH=tests $(VENV)/python -B -m clinic --build $(BUILD) --folder $(CLINIC) $(ONLY)

# A job's name begins with its runtime.
$(BUILD)/clinic-programs/%: tests/clinic/jobs/%.c tests/clinic/jobs/job.h tests/gpu/port.h $(SIM_LIBRARIES)
	@$(PORT_CC) $(PORT_$(firstword $(subst _, ,$*)))

.PHONY: clinic clinic-judge clinic-build
clinic-build: all $(SIM_LIBRARIES) $(CLINIC_PROGRAMS)

clinic: test-setup
	@$(MAKE) $(JOBS) $(TEST_CUDA) clinic-build
	@$(RUN_CLINIC)

clinic-judge: test-setup
	@$(MAKE) $(JOBS) $(TEST_CUDA) all
	@$(RUN_CLINIC) --judge-only
