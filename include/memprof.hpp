// memprof for C++17: reports the blocks of a memory resource. See docs/library.md.
#ifndef MEMPROF_HPP
#define MEMPROF_HPP

#include <memory_resource>
#include <new>

#include "memprof.h"

namespace memprof {

// Wraps a pool, and reports each block that it hands out. What the pool takes from CUDA, HIP or OpenCL meanwhile
// becomes a segment named `pool`, so no byte counts twice. `upstream` and `pool` must outlive this.
class tracking_resource : public std::pmr::memory_resource {
  public:
    tracking_resource(std::pmr::memory_resource *upstream, const char *pool, int device = 0)
        : upstream_(upstream), pool_(pool), device_(device) {
    }

  private:
    struct growing {
        explicit growing(const char *pool) {
            memprof_pool_grow_begin(pool);
        }
        growing(const growing &) = delete;
        growing &operator=(const growing &) = delete;
        ~growing() {
            memprof_pool_grow_end();
        }
    };

    void *take(std::size_t bytes, std::size_t alignment) {
        const growing scope(pool_);
        return upstream_->allocate(bytes, alignment);
    }

    void *do_allocate(std::size_t bytes, std::size_t alignment) override {
        try {
            void *address = take(bytes, alignment);
            memprof_track_alloc(device_, address, bytes, nullptr);
            return address;
        } catch (const std::bad_alloc &) {
            memprof_track_failure(device_, bytes);
            throw;
        }
    }

    void do_deallocate(void *address, std::size_t bytes, std::size_t alignment) override {
        memprof_track_free(device_, address);
        upstream_->deallocate(address, bytes, alignment);
    }

    bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override {
        return this == &other;
    }

    std::pmr::memory_resource *upstream_;
    const char *pool_;
    int device_;
};

} // namespace memprof

#endif
