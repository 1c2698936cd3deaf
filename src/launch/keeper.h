/* Stays behind when processes outlive the program, and writes their snapshots as they end. */
#pragma once

#include "launch/seal.h"
#include "launch/survivors.h"

/* Leaves the run to a process in the background, which holds none of the caller's streams and ends with the last
 * survivor. False, with errno set, if there can be no such process; then the run is still the caller's to end. */
bool keeper_start(struct sealing *sealing, struct survivors *survivors);
