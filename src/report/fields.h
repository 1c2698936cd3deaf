/* Fills JSON objects a key at a time. Every key that a command prints is a promise: see docs/reference.md. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* The object takes the value over. */
static inline void field_put(json_t *object, const char *key, json_t *value) {
    json_object_set_new(object, key, value);
}

/* NULL gives null. */
static inline void field_text(json_t *object, const char *key, const char *text) {
    field_put(object, key, text ? json_string(text) : json_null());
}

static inline void field_signed(json_t *object, const char *key, int64_t number) {
    field_put(object, key, json_integer(number));
}

/* A number that is not known is null, and so is one too large for the readers of JSON. */
static inline void field_number_if(json_t *object, const char *key, bool is_known, uint64_t number) {
    field_put(object, key, is_known && number <= INT64_MAX ? json_integer((json_int_t)number) : json_null());
}

static inline void field_number(json_t *object, const char *key, uint64_t number) {
    field_number_if(object, key, true, number);
}

static inline void field_truth(json_t *object, const char *key, bool truth) {
    field_put(object, key, json_boolean(truth));
}

/* These three add an empty value and give it, to be filled. */
static inline json_t *field_object(json_t *object, const char *key) {
    json_t *inner = json_object();
    field_put(object, key, inner);
    return inner;
}

static inline json_t *field_list(json_t *object, const char *key) {
    json_t *list = json_array();
    field_put(object, key, list);
    return list;
}

static inline json_t *list_add_object(json_t *list) {
    json_t *object = json_object();
    json_array_append_new(list, object);
    return object;
}

static inline void list_add_text(json_t *list, const char *text) {
    json_array_append_new(list, json_string(text));
}

/* The top of what a command prints. */
static inline json_t *document_new(void) {
    json_t *document = json_object();
    field_number(document, "schema", 1);
    return document;
}
