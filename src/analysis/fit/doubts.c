#include "analysis/fit/doubts.h"

#include <math.h>

static site_id site_of(const struct fit_run *run, size_t request) {
    return subject_site(run->subject, fit_run_block(run, &run->requests.items[request])->stack);
}

static double spread_of(const struct growth *growth, uint64_t value) {
    return fabs((double)law_bytes_at(&growth->law, value) - (double)law_bytes_at(&growth->rival, value));
}

/* The request with the widest spread, in the site where those that are live have the most. NO_PARTNER if none has any.
 */
static size_t most_doubtful(const struct fit_model *model, uint64_t value, enum doubt doubt, const bool *is_live) {
    const struct fit_run *run = model->run;
    struct tally {
        double sum, widest;
        size_t request;
    } *tallies = xcalloc(sites_count(run->subject->sites) + 1, sizeof *tallies), *top = NULL;
    for (size_t i = 0; i < run->requests.count; i++) {
        const struct growth *growth = fit_model_growth(model, i);
        double spread = is_live[i] && growth->doubt == doubt ? spread_of(growth, value) : 0;
        if (spread == 0)
            continue;
        struct tally *tally = &tallies[site_of(run, i)];
        tally->sum += spread;
        if (spread > tally->widest) {
            tally->widest = spread;
            tally->request = i;
        }
        if (!top || tally->sum > top->sum)
            top = tally;
    }
    size_t request = top ? top->request : NO_PARTNER;
    free(tallies);
    return request;
}

static void give_example(const struct fit_model *model, size_t index, enum doubt doubt, struct weighed_doubt *weighed) {
    const struct request *request = &model->run->requests.items[index];
    weighed->site = fit_run_site(model->run, request);
    weighed->is_in_tuned_library = request->is_in_tuned_library;
    weighed->sizes[1] = (struct law_point){model->run->value, request->bytes};
    const struct pairing *pairing = model->pairings;
    while (pairing + 1 < model->pairings + model->pairing_count && pairing->partners[index] == NO_PARTNER)
        pairing++;
    weighed->sizes[0].value = pairing->theirs->value;
    if (doubt == DOUBT_SIZES) {
        weighed->sizes[0].size = pairing->theirs->requests.items[pairing->partners[index]].bytes;
    } else if (doubt == DOUBT_CROWD) {
        weighed->sizes[0].size = pairing->crowds[index].theirs;
        weighed->sizes[1].size = pairing->crowds[index].ours;
    }
}

struct weighed_doubt doubt_weigh(struct fit_model *model, uint64_t value, enum doubt doubt) {
    struct weighed_doubt weighed = {0};
    struct fit_peak high = fit_model_extreme(model, value, doubt, true);
    struct fit_peak low = fit_model_extreme(model, value, doubt, false);
    bool *is_live = fit_live_after(model->run, high.moves);
    size_t request = most_doubtful(model, value, doubt, is_live);
    free(is_live);
    if (request == NO_PARTNER)
        return weighed;
    weighed.share = (high.bytes - low.bytes) / fit_model_peak(model, value).bytes;
    give_example(model, request, doubt, &weighed);
    return weighed;
}

/* Looks among one run's odd requests for a site that holds more than `most_bytes`. */
static void look_for_parting(const struct fit_run *with, const struct fit_run *without, const bool *is_odd,
                             struct parting *parting, double *most_bytes) {
    struct tally {
        double live_bytes;
        const struct request *first;
    } *tallies = xcalloc(sites_count(with->subject->sites) + 1, sizeof *tallies);
    vec_each (move, &with->moves) {
        if (!is_odd[move->request])
            continue;
        const struct request *request = &with->requests.items[move->request];
        struct tally *tally = &tallies[site_of(with, move->request)];
        if (!tally->first)
            tally->first = request;
        tally->live_bytes += move->is_free ? -(double)request->bytes : (double)request->bytes;
        if (tally->live_bytes > *most_bytes) {
            *most_bytes = tally->live_bytes;
            *parting = (struct parting){fit_run_site(with, request), with, without,
                                        fit_run_block(with, tally->first)->born_ns};
        }
    }
    free(tallies);
}

struct parting parting_of(const struct fit_model *model, const struct pairing *pairing) {
    const struct fit_run *ours = model->run, *theirs = pairing->theirs;
    bool *our_odd = xcalloc(ours->requests.count + 1, sizeof(bool));
    bool *their_odd = xcalloc(theirs->requests.count + 1, sizeof(bool));
    memcpy(their_odd, pairing->is_only_theirs, theirs->requests.count * sizeof(bool));
    for (size_t i = 0; i < ours->requests.count; i++) {
        our_odd[i] = pairing->partners[i] == NO_PARTNER || pairing->crowds[i].ours > pairing->crowds[i].theirs;
        if (pairing->crowds[i].theirs > pairing->crowds[i].ours)
            their_odd[pairing->partners[i]] = true;
    }
    struct parting parting = {0};
    double most_bytes = 0;
    look_for_parting(ours, theirs, our_odd, &parting, &most_bytes);
    look_for_parting(theirs, ours, their_odd, &parting, &most_bytes);
    free(our_odd);
    free(their_odd);
    return parting;
}

double doubt_paired_share(const struct fit_model *model) {
    double paired_bytes = 0, all_bytes = 0;
    for (size_t i = 0; i < model->run->requests.count; i++) {
        double bytes = (double)model->run->requests.items[i].bytes;
        all_bytes += bytes;
        if (fit_model_growth(model, i)->doubt != DOUBT_NO_PARTNER)
            paired_bytes += bytes;
    }
    return all_bytes > 0 ? paired_bytes / all_bytes : 0;
}
