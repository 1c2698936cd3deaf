#include "capture/backends/torch/gradients.h"

#include "base/memory.h"
#include "base/text.h"
#include "capture/stacks/cpython.h"

/* Py_tp_methods and Py_tp_getset */
enum { SLOT_OF_METHODS = 64, SLOT_OF_ATTRIBUTES = 73 };

/* A PyGetSetDef. */
struct python_attribute {
    const char *name;
    void *(*get)(void *object, void *closure);
    int (*set)(void *object, void *value, void *closure);
    const char *documentation;
    void *closure;
};

/* The GIL guards these. */
static struct {
    int (*real_set)(void *tensor, void *gradient, void *closure);
    void *(*real_detach)(void *tensor, void *arguments, void *keywords);
    const void *tensors[16]; /* that are being changed; NULL for a free place */
    size_t unlisted;         /* the changes that found no place */
} changes;

/* NULL if the list lacks it. */
static const void **place_of(const void *tensor) {
    for (size_t i = 0; i < COUNT_OF(changes.tensors); i++)
        if (changes.tensors[i] == tensor)
            return &changes.tensors[i];
    return NULL;
}

static const void **begin_change(const void *tensor) {
    const void **place = place_of(NULL);
    if (place)
        *place = tensor;
    else
        changes.unlisted++;
    return place;
}

static void end_change(const void **place) {
    if (place)
        *place = NULL;
    else
        changes.unlisted--;
}

static int set_gradient(void *tensor, void *gradient, void *closure) {
    const void **place = begin_change(tensor);
    int result = changes.real_set(tensor, gradient, closure);
    end_change(place);
    return result;
}

static void *detach(void *tensor, void *arguments, void *keywords) {
    const void **place = begin_change(tensor);
    void *result = changes.real_detach(tensor, arguments, keywords);
    end_change(place);
    return result;
}

/* This is C, so that no other thread can run between the check and the read. */
static void *get_if_safe(void *getter, void *arguments, void *keywords) {
    if (changes.unlisted || place_of(cpython.PyTuple_GetItem(arguments, 0))) {
        cpython.Py_IncRef(cpython.none);
        return cpython.none;
    }
    return cpython.PyObject_Call(getter, arguments, keywords);
}

/* `_grad` comes after `grad` in the table, and has the same setter. */
static void watch_assignments(void *tensor_class) {
    struct python_attribute *attribute = cpython.PyType_GetSlot(tensor_class, SLOT_OF_ATTRIBUTES);
    for (; attribute && attribute->name; attribute++) {
        if (!changes.real_set && text_is(attribute->name, "grad"))
            changes.real_set = attribute->set;
        if (changes.real_set && attribute->set == changes.real_set)
            attribute->set = set_gradient;
    }
}

static void watch_detaching(void *tensor_class) {
    struct python_method *method = cpython.PyType_GetSlot(tensor_class, SLOT_OF_METHODS);
    for (; !changes.real_detach && method && method->name; method++) {
        if (text_is(method->name, "detach_")) {
            changes.real_detach = method->function;
            method->function = detach;
        }
    }
}

static void *guard_getter(void *package, void *arguments, void *keywords) {
    (void)package, (void)keywords;
    static struct python_method method = {"get_if_safe", get_if_safe, TAKES_ANY_ARGUMENTS};
    void *tensor_class = cpython.PyTuple_GetItem(arguments, 0);
    watch_assignments(tensor_class);
    watch_detaching(tensor_class);
    return cpython.PyCFunction_NewEx(&method, cpython.PyTuple_GetItem(arguments, 1), NULL);
}

bool gradients_offer_guard(void *package) {
    static struct python_method methods[] = {{"guard_getter", guard_getter, TAKES_ANY_ARGUMENTS}, {0}};
    return cpython.PyModule_AddFunctions(package, methods) == 0;
}
