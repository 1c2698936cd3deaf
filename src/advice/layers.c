#include "advice/layers.h"

#include <string.h>

#include "analysis/failure/layers.h"

struct layer_place layer_place_of(const struct tensor *tensor, size_t depth) {
    const char *path = tensor->form->module, *number = layers_next_number(path);
    for (; number && depth > 1; depth--)
        number = layers_next_number(number + strcspn(number, "."));
    if (!number)
        return (struct layer_place){0};
    char *rest;
    struct layer_place place = {.number = strtoull(number, &rest, 10) + tensor->copy,
                                .path_length = (size_t)(number - path)};
    place.list = hash_step(hash_bytes(path, place.path_length), tensor_model(tensor)) | 1;
    place.is_direct = !*rest;
    return place;
}
