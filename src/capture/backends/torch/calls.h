/* Calls of a model, which are a job's forward passes. */
#pragma once

/* For a tensor that is allocated inside a module while no forward pass is on. It mends that, if the call was missed. */
void calls_catch_up(void);
