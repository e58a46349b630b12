#include "harness/record/preload/next.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace heaphammer::record {
namespace {

// The address at which the library that holds `function` is loaded.
const void* LibraryOf(const void* function) {
  Dl_info info = {};
  return dladdr(function, &info) != 0 ? info.dli_fbase : nullptr;
}

// The loader has no call for this. It passes over a local symbol, so the entry in the recorder's table is made one.
void Withdraw(const char* symbol) {
  Dl_info info = {};
  void* found = nullptr;
  if (dladdr1(dlsym(RTLD_DEFAULT, symbol), &info, &found, RTLD_DL_SYMENT) == 0 || found == nullptr) return;
  // The executable's own definition comes before the recorder's, which then displaces nothing.
  if (info.dli_fbase != LibraryOf(reinterpret_cast<void*>(&Withdraw))) return;
  unsigned char& binding_and_type = static_cast<ElfW(Sym)*>(found)->st_info;
  void* const page = &binding_and_type - reinterpret_cast<std::uintptr_t>(&binding_and_type) % getpagesize();
  if (mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  binding_and_type = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
  mprotect(page, 1, PROT_READ);
}

}  // namespace

OptionalNext FindOptionalNext(const char* symbol) {
  static constinit const void* mallocs_library = nullptr;
  if (mallocs_library == nullptr) mallocs_library = LibraryOf(dlsym(RTLD_NEXT, "malloc"));
  void* const function = dlsym(RTLD_NEXT, symbol);
  return {function, function != nullptr && LibraryOf(function) == mallocs_library};
}

OptionalNext FindNextOrWithdraw(const char* symbol) {
  const OptionalNext found = FindOptionalNext(symbol);
  if (found.function == nullptr) Withdraw(symbol);
  return found;
}

}  // namespace heaphammer::record
