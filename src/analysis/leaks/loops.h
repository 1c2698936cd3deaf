/* The two ways of finding a pile. `climbs` are those of one site. False if nothing piles up there. */
#pragma once

#include "analysis/leaks/judge.h"

bool pile_over_steps(const struct pile_judge *judge, struct climbs climbs, struct pile *pile);
bool pile_over_turns(const struct pile_judge *judge, struct climbs climbs, struct pile *pile);
