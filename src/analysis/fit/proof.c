#include "analysis/fit/proof.h"

#include "analysis/replay/counted.h"

struct proof proof_of(const struct forecast *forecast, struct forecast_point predicted, const struct subject *subject) {
    const struct device *device = subject->device;
    enum shortfall shortfall = coverage_shortfall(subject->profile);
    struct proof proof = {.predicted = predicted,
                          .peak_bytes = device->figures.peak_bytes,
                          .peak_reserved_bytes = device->figures.peak_reserved_bytes,
                          .ran_out = device->figures.failures > 0};
    const struct fit_room *room = &forecast->room;
    if (proof.ran_out) {
        proof.fit = FIT_NO;
    } else if (shortfall != SHORTFALL_NONE) {
        proof.ending = profile_text(subject->profile, subject->profile->ending);
    } else if (!room->capacity_bytes || proof.peak_reserved_bytes <= fit_room_bytes(room)) {
        proof.fit = FIT_YES;
    } else {
        struct whatif_question question = {.capacity_bytes = GREATER(fit_room_bytes(room), 1)};
        bool fits = whatif_answer_as_counted(subject->profile, subject->sites, device, question).changed.fits;
        proof.fit = fits ? FIT_YES : FIT_NO;
    }
    return proof;
}
