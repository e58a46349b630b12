// The built-in backends with release, as a plugin for the shim. The environment says which.
#include "allocators/backends/catalog.h"
#include "harness/measure/command/notice.h"

using heaphammer::Backend;

#pragma GCC visibility push(default)
extern "C" {

void* hh_create(void* base, std::size_t bytes) {
  const char* const name = std::getenv(heaphammer::command::kBackendVariable);
  const heaphammer::BackendInfo* const backend = name != nullptr ? heaphammer::FindBackend(name) : nullptr;
  if (backend == nullptr || backend->make_releasing == nullptr) return nullptr;
  auto* const begin = static_cast<std::byte*>(base);
  return backend->make_releasing({begin, begin + bytes}, {}).release();
}

void* hh_attach(void* allocator) { return static_cast<Backend*>(allocator)->Attach().release(); }
void hh_detach(void* thread) { delete static_cast<Backend::Client*>(thread); }
void* hh_allocate(void* thread, std::size_t bytes) { return static_cast<Backend::Client*>(thread)->Allocate(bytes); }

void hh_release(void* thread, void* block, std::size_t bytes) {
  static_cast<Backend::Client*>(thread)->Release(block, bytes);
}

}  // extern "C"
#pragma GCC visibility pop
