#include <memprof.hpp>
#include <vector>

int main() {
    static char arena[1 << 16];
    std::pmr::monotonic_buffer_resource pool(arena, sizeof arena, std::pmr::null_memory_resource());
    memprof::tracking_resource tracked(&pool, "arena");
    const std::pmr::vector<char> fits(1000, &tracked); // the block
    try {
        const std::pmr::vector<char> too_large(1 << 20, &tracked);
    } catch (const std::bad_alloc &) {
        return 0;
    }
    return 1;
}
