/* A YAML file as a tree of nodes, and errors that name a node's line. */
#pragma once

#include <stdint.h>
#include <yaml.h>

#include "base/error.h"

struct yaml_file {
    yaml_document_t document;
    const char *path;
    struct error *error;
};

/* A file that has loaded must be freed. Its later errors go to `error` too. */
bool nodes_load(struct yaml_file *file, const char *path, struct error *error);
void nodes_free(struct yaml_file *file);

/* Sets the file's error, and gives false. */
#define node_wrong(file, node, format, ...)                                                                            \
    fail((file)->error, "%s:%zu: " format, (file)->path, (node)->start_mark.line + 1, ##__VA_ARGS__)

/* Empty for a list or a mapping. */
const char *node_text(const yaml_node_t *node);
/* Whether it is missing, or is one of YAML's ways to write nothing. */
bool node_is_null(const yaml_node_t *node);

/* These two give 0 for a node of another kind, and for NULL. */
size_t node_item_count(const yaml_node_t *list);
size_t node_pair_count(const yaml_node_t *mapping);
const yaml_node_t *node_item(struct yaml_file *file, const yaml_node_t *list, size_t index);
const yaml_node_t *node_key(struct yaml_file *file, const yaml_node_t *mapping, size_t index);
const yaml_node_t *node_value(struct yaml_file *file, const yaml_node_t *mapping, size_t index);
/* NULL if there is no such key. */
const yaml_node_t *node_member(struct yaml_file *file, const yaml_node_t *mapping, const char *key);
/* `keys` ends with NULL. */
bool node_has_only(struct yaml_file *file, const yaml_node_t *mapping, const char *const *keys);

/* These leave the value alone if `node` is NULL. A line is one text that can be shown, and lives as long as the file.
 */
bool node_read_count(struct yaml_file *file, const yaml_node_t *node, uint64_t *count);
bool node_read_switch(struct yaml_file *file, const yaml_node_t *node, bool *value);
bool node_read_line(struct yaml_file *file, const yaml_node_t *node, const char **line);
