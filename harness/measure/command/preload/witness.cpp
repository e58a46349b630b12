// Preloaded first into every program of a command, where it tells the supervisor whose malloc that program has. It
// replaces no function, so it costs nothing after start-up.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/stat.h>

#include "harness/measure/command/notice.h"

// operator new. It is null in a program without C++.
extern "C" [[gnu::weak]] void* OperatorNew(std::size_t) __asm__("_Znwm");

namespace heaphammer::command {
namespace {

NoticeSender sender;

const link_map* ObjectAt(void* address) {
  Dl_info info;
  link_map* object = nullptr;
  dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  return object;
}

bool IsProgram(const link_map* object) { return object->l_prev == nullptr; }

// The object whose definition of `name` is the one that calls reach, given the address that the loader has for it.
const link_map* Definer(void* address, const char* name) {
  const link_map* object = ObjectAt(address);
  if (object == nullptr || !IsProgram(object)) return object;
  // A program that is not position-independent gives a function whose address it takes a stub of its own.
  Dl_info info;
  ElfW(Sym)* symbol = nullptr;
  dladdr1(address, &info, reinterpret_cast<void**>(&symbol), RTLD_DL_SYMENT);
  return symbol != nullptr && symbol->st_shndx == SHN_UNDEF ? ObjectAt(dlsym(RTLD_NEXT, name)) : object;
}

bool DefinesMalloc(const link_map* library) {
  void* const handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr && ObjectAt(dlsym(handle, "malloc")) == library;
}

// A program that is linked with a malloc library gets operator new from it, unless the preloaded one has that too.
const link_map* Allocator() {
  const link_map* of_malloc = Definer(reinterpret_cast<void*>(&malloc), "malloc");
  if (of_malloc == nullptr || IsProgram(of_malloc) || &OperatorNew == nullptr) return of_malloc;
  const link_map* of_new = Definer(reinterpret_cast<void*>(&OperatorNew), "_Znwm");
  return of_new != nullptr && of_new != of_malloc && !IsProgram(of_new) && DefinesMalloc(of_new) ? of_new : of_malloc;
}

[[gnu::constructor]] void Testify() {
  const int error = errno;
  sender.Connect();
  Notice notice = {.kind = Notice::Kind::kStarted};
  struct stat program = {};
  const link_map* allocator = Allocator();
  if (allocator != nullptr && stat("/proc/self/exe", &program) == 0 &&
      readlink("/proc/self/exe", notice.text.letters.data(), notice.text.letters.size() - 1) > 0) {
    notice.number = program.st_ino;
    notice.library = IsProgram(allocator) ? notice.text : ShortText(allocator->l_name);
    sender.Send(notice);
  }
  pthread_atfork(nullptr, nullptr, [] { sender.Send({.kind = Notice::Kind::kForked}); });
  errno = error;
}

}  // namespace
}  // namespace heaphammer::command
