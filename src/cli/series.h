/* Which device a series of runs is judged on. Every run has one with memory data. */
#pragma once

#include "analysis/fit/forecast.h"
#include "cli/inputs.h"

/* Of the device that is named like this one, or else of the fullest. It lives until loaded_free. */
const struct subject *series_subject(struct loaded *run, const struct device *like);

/* The question has all but its subjects. With no name, the forecast is of the device that fills first, which need not
 * be the fullest in small runs. The caller frees it, after forecast_free. */
struct forecast *series_forecast(struct loaded *runs, struct forecast_question question, const char *device_name);
