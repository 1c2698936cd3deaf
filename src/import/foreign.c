/* Says what a file seems to be, when it is nothing that memprof reads. */
#include "import/readers.h"

#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *bytes;
    size_t size;
    const char *description;
} signatures[] = {
    {SIGNATURE("\177ELF"), "is a program, not a recording; record it with `memprof record PROGRAM`"},
    {SIGNATURE("#!"), "is a script, not a recording; record it with `memprof record PROGRAM`"},
    {SIGNATURE("PK\3\4"), "is a zip archive, such as a model checkpoint from torch.save, not a memory snapshot"},
    {SIGNATURE("\x93NUMPY"), "is a NumPy array, not a memory snapshot"},
    {SIGNATURE("GGUF"), "is a model in GGUF format, not a memory snapshot"},
    {SIGNATURE("\x89HDF"), "is an HDF5 file, not a memory snapshot"},
    {SIGNATURE("SQLite format 3"), "is an SQLite database, which memprof does not read"},
    {SIGNATURE("NVIDIA Tegra Profiler"), "is an Nsight Systems report, which memprof does not read"},
    {SIGNATURE("\x28\xb5\x2f\xfd"), "is compressed with zstd; unpack it first"},
    {SIGNATURE("\3757zXZ"), "is compressed with xz; unpack it first"},
    {SIGNATURE("BZh"), "is compressed with bzip2; unpack it first"},
    {SIGNATURE("version https://git-lfs"), "is a Git LFS pointer; fetch the real file with `git lfs pull`"},
    {SIGNATURE("\xff\xfe"), "is UTF-16 text; convert it with `iconv -f utf-16 -t utf-8`"},
    {SIGNATURE("\xfe\xff"), "is UTF-16 text; convert it with `iconv -f utf-16 -t utf-8`"},
    {SIGNATURE("(dp"), "is a pickle of protocol 0; save it with protocol 2 or later"},
    {SIGNATURE("}q"), "is a pickle of protocol 1; save it with protocol 2 or later"},
    {SIGNATURE("<"), "is a web page or a picture; give the snapshot that it was made from"},
    {SIGNATURE("\n<"), "is a web page or a picture; give the snapshot that it was made from"},
    {SIGNATURE("\x89PNG"), "is a picture; give the snapshot that it was made from"},
    {SIGNATURE("%PDF"), "is a PDF; give the snapshot that it was made from"},
};

/* Such a file starts with the length of a JSON header in eight bytes, and then that header. */
static bool is_safetensors(const struct input *input) {
    return input_size(input) > 9 && memcmp(input->at + 5, "\0\0\0{\"", 5) == 0;
}

static const char *description_of(const struct input *input) {
    if (!input_size(input))
        return input->damage.text[0] ? input->damage.text : "is empty";
    if (is_safetensors(input))
        return "is a model in safetensors format, not a memory snapshot";
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (input_starts(input, signatures[i].bytes, signatures[i].size))
            return signatures[i].description;
    return "is not a memprof snapshot, a PyTorch memory snapshot or a Chrome trace";
}

void foreign_describe(const struct input *input, struct error *error) {
    error_set(error, "%s", description_of(input));
}
