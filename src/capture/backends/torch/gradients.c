#include "capture/backends/torch/gradients.h"

#include "base/memory.h"
#include "base/text.h"
#include "capture/stacks/cpython.h"

/* Py_tp_getset */
enum { SLOT_OF_ATTRIBUTES = 73 };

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
    const void *tensors[16]; /* whose gradients are being assigned; NULL for a free place */
    size_t unlisted;         /* the assignments that found no place */
} assigning;

/* NULL if the list lacks it. */
static const void **place_of(const void *tensor) {
    for (size_t i = 0; i < COUNT_OF(assigning.tensors); i++)
        if (assigning.tensors[i] == tensor)
            return &assigning.tensors[i];
    return NULL;
}

static int set_gradient(void *tensor, void *gradient, void *closure) {
    const void **place = place_of(NULL);
    if (place)
        *place = tensor;
    else
        assigning.unlisted++;
    int result = assigning.real_set(tensor, gradient, closure);
    if (place)
        *place = NULL;
    else
        assigning.unlisted--;
    return result;
}

/* This is C, so that no other thread can run between the check and the read. */
static void *get_gradient(void *getter, void *arguments, void *keywords) {
    if (assigning.unlisted || place_of(cpython.PyTuple_GetItem(arguments, 0))) {
        cpython.Py_IncRef(cpython.none);
        return cpython.none;
    }
    return cpython.PyObject_Call(getter, arguments, keywords);
}

/* `_grad` comes after `grad` in the table, and has the same setter. */
static void watch_assignments(void *tensor_class) {
    struct python_attribute *attribute = cpython.PyType_GetSlot(tensor_class, SLOT_OF_ATTRIBUTES);
    for (; attribute && attribute->name; attribute++) {
        if (!assigning.real_set && text_is(attribute->name, "grad"))
            assigning.real_set = attribute->set;
        if (assigning.real_set && attribute->set == assigning.real_set)
            attribute->set = set_gradient;
    }
}

static void *guard_gradients(void *package, void *arguments, void *keywords) {
    (void)package, (void)keywords;
    static struct python_method method = {"gradient_of", get_gradient, TAKES_ANY_ARGUMENTS};
    watch_assignments(cpython.PyTuple_GetItem(arguments, 0));
    return cpython.PyCFunction_NewEx(&method, cpython.PyTuple_GetItem(arguments, 1), NULL);
}

bool gradients_offer_guard(void *package) {
    static struct python_method methods[] = {{"guard_gradients", guard_gradients, TAKES_ANY_ARGUMENTS}, {0}};
    return cpython.PyModule_AddFunctions(package, methods) == 0;
}
