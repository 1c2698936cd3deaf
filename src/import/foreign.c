/* Says what a file seems to be, when it is nothing that memprof reads. */
#include "import/readers.h"
#include "import/unpack/archives.h"

#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *bytes;
    size_t size;
    const char *description;
} signatures[] = {
    {SIGNATURE("\177ELF"), "is a program, not a recording; record it with `memprof record PROGRAM`"},
    {SIGNATURE("#!"), "is a script, not a recording; record it with `memprof record PROGRAM`"},
    {SIGNATURE("\x93NUMPY"), "is a NumPy array, not a memory snapshot"},
    {SIGNATURE("GGUF"), "is a model in GGUF format, not a memory snapshot"},
    {SIGNATURE("\x89HDF"), "is an HDF5 file, not a memory snapshot"},
    {SIGNATURE("SQLite format 3"),
     "is an SQLite database, which memprof does not read; if it is from AMD's rpd, convert it with rpd2tracing.py"},
    {SIGNATURE("NVIDIA Tegra Profiler"), "is an Nsight Systems report, which memprof does not read"},
    {SIGNATURE("version https://git-lfs"), "is a Git LFS pointer; fetch the real file with `git lfs pull`"},
    {SIGNATURE("\xff\xfe"), "is UTF-16 text; convert it with `iconv -f utf-16 -t utf-8`"},
    {SIGNATURE("\xfe\xff"), "is UTF-16 text; convert it with `iconv -f utf-16 -t utf-8`"},
    {SIGNATURE("(dp"), "is a pickle of protocol 0; save it with protocol 2 or later"},
    {SIGNATURE("}q"), "is a pickle of protocol 1; save it with protocol 2 or later"},
    {SIGNATURE("\x89PNG"), "is a picture; give the snapshot that it was made from"},
    {SIGNATURE("%PDF"), "is a PDF; give the snapshot that it was made from"},
};

/* Such a file starts with the length of a JSON header in eight bytes, and then that header. */
static bool is_safetensors(const struct input *input) {
    return input_size(input) > 9 && memcmp(input->at + 5, "\0\0\0{\"", 5) == 0;
}

/* Its JSON is [times, sizes] or, in the raw form, a list of [time, action, size, category]. Both hold only numbers. */
static bool is_memory_timeline(const struct input *input) {
    if (strstr(input->at, TIMELINE_PAGE_TITLE))
        return true;
    const char *inner = input->at + 1 + strspn(input->at + 1, " \t\r\n");
    return input->at[0] == '[' && *inner == '[' && !inner[strspn(inner, "[], \t\r\n-0123456789")];
}

static const char *description_of(const struct input *input) {
    if (input->damage.text[0])
        return input->damage.text;
    if (!input_size(input))
        return "is empty";
    if (is_memory_timeline(input))
        return "seems to be from export_memory_timeline(), which keeps no blocks and no stacks; save "
               "export_chrome_trace() of the same profiler instead, or torch.cuda.memory._dump_snapshot()";
    if (is_safetensors(input))
        return "is a model in safetensors format, not a memory snapshot";
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (input_starts(input, signatures[i].bytes, signatures[i].size))
            return signatures[i].description;
    return "is not a memprof snapshot, a PyTorch memory snapshot, a Chrome trace or a JAX memory profile";
}

void foreign_describe(const struct input *input, struct error *error) {
    error_set(error, "%s", description_of(input));
}
