#include "allocators/backends/plugin.h"

#include <dlfcn.h>

namespace heaphammer {

Plugin Plugin::Load(const std::string& file) {
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::invalid_argument(dlerror());
  return From(library);
}

Plugin Plugin::From(void* dlopen_handle) {
  Plugin plugin;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(dlopen_handle, name));
  };
  find(plugin.create, "hh_create");
  find(plugin.allocate, "hh_allocate");
  find(plugin.attach, "hh_attach");
  find(plugin.detach, "hh_detach");
  find(plugin.release, "hh_release");
  find(plugin.destroy, "hh_destroy");
  if (plugin.create == nullptr || plugin.allocate == nullptr) {
    throw std::invalid_argument("a plugin must export hh_create and hh_allocate, with C linkage (extern \"C\")");
  }
  return plugin;
}

BadBlockError::BadBlockError(const void* block, std::size_t bytes)
    : std::runtime_error(
          "hh_allocate returned a block of " + std::to_string(bytes) + " bytes that is " +
          (reinterpret_cast<std::uintptr_t>(block) % kWordBytes != 0 ? "not 8-aligned" : "not within its region")) {}

}  // namespace heaphammer
