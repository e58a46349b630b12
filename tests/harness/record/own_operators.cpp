// Replacements that work only with each other: their blocks lie in one pool from malloc, the first at its very start.
#include <dlfcn.h>

#include <cstdlib>
#include <new>

namespace {

constexpr std::size_t kPoolBytes = 7999;
char* pool;
std::size_t used_bytes;
int calls;

}  // namespace

void* operator new(std::size_t bytes) {
  if (pool == nullptr) pool = static_cast<char*>(std::malloc(kPoolBytes));
  char* const block = pool + used_bytes;
  used_bytes += (bytes + 15) / 16 * 16;
  if (used_bytes > kPoolBytes) std::abort();
  ++calls;
  return block;
}

void operator delete(void* /*block*/) noexcept { ++calls; }

// The recorder defines this too. A C library that has it comes before an extension, with the recorder or without.
extern "C" void free_sized(void* /*block*/, std::size_t /*bytes*/) noexcept { ++calls; }

// Returns 0 if each call reached the function that it would have without the recorder.
extern "C" int UseOperators() {
  const bool has_free_sized = dlsym(dlopen("libc.so.6", RTLD_LAZY), "free_sized") != nullptr;
  operator delete(operator new(7001), 7001);
  operator delete[](operator new[](16));
  if (!has_free_sized) free_sized(pool, kPoolBytes);
  return calls == (has_free_sized ? 4 : 5) ? 0 : 1;
}
