/* The chart of a forecast: the peak over the parameter, with the capacity and the runs that were measured. */
#pragma once

#include "render/charts/canvas.h"
#include "report/fit/fit.h"

/* The forecast must have an answer. */
bool render_curve(struct forecast *forecast, enum picture_format format, struct buffer *out, struct error *error);
