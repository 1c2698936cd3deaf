/* The steps that a job had begun when it failed. Unlike the steps of a leak, even two count, and so does a retry. */
#pragma once

#include "analysis/failure/scene.h"

/* Fills in the scene's steps, and the number that finished. Its lines must be numbered. */
void attempts_find(struct failure_scene *scene);
