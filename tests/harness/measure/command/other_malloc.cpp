// A malloc library with an operator new of its own, as tcmalloc has. With FAULT set it crashes.
#include <csignal>
#include <cstdlib>

extern "C" void* __libc_malloc(std::size_t);

extern "C" void* malloc(std::size_t bytes) noexcept {
  if (std::getenv("FAULT") != nullptr) std::abort();
  return __libc_malloc(bytes);
}

[[gnu::constructor]] static void DieOnRequest() {
  if (std::getenv("DIE") != nullptr) std::raise(SIGKILL);
}

void* operator new(std::size_t bytes) { return __libc_malloc(bytes); }
void operator delete(void* block) noexcept { std::free(block); }
