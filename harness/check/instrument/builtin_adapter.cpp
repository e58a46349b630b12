// The built-in backends as a plugin. It is compiled as a user's plugin is, in one unit with the sources that ship.
#include "allocators/backends/catalog.h"

namespace {

heaphammer::Backend::Client& ClientOf(void* thread) { return *static_cast<heaphammer::Backend::Client*>(thread); }

}  // namespace

extern "C" {

// check-instrument makes these constants, and then removes the code of every other backend.
extern const std::size_t heaphammer_backend_index;
extern const bool heaphammer_backend_releases;

void* hh_create(void* base, std::size_t bytes) {
  const heaphammer::BackendInfo& backend = heaphammer::BuiltInBackends()[heaphammer_backend_index];
  const auto make_backend = heaphammer_backend_releases ? backend.make_releasing : backend.make;
  auto* const begin = static_cast<std::byte*>(base);
  // There are no cycles here, after one of which tlab would divide its region.
  return make_backend({begin, begin + bytes}, {.first_lanes = bytes > heaphammer::kPageBytes ? 2U : 1U}).release();
}

void* hh_attach(void* allocator) { return static_cast<heaphammer::Backend*>(allocator)->Attach().release(); }
void* hh_allocate(void* thread, std::size_t bytes) { return ClientOf(thread).Allocate(bytes); }
void hh_release(void* thread, void* block, std::size_t bytes) { ClientOf(thread).Release(block, bytes); }
void hh_detach(void* thread) { delete &ClientOf(thread); }
void hh_destroy(void* allocator) { delete static_cast<heaphammer::Backend*>(allocator); }
}
