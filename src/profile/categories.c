#include "profile/categories.h"

const char *const category_names[CATEGORIES] = {"unknown",
                                                "parameters",
                                                "optimizer state",
                                                "gradients",
                                                "activations",
                                                "temporaries",
                                                "outside the allocator",
                                                "buffers",
                                                "inputs",
                                                "autocast copies",
                                                "KV cache",
                                                "communication buffers",
                                                "workspaces"};
