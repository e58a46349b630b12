#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <stdexcept>
#include <string>

namespace heaphammer::check {

// The entry points of a plugin. All but the first two may be null.
struct Plugin {
  // Throws std::invalid_argument if a required one is missing.
  static Plugin From(void* library) {
    Plugin plugin;
    const auto find = [&]<class Function>(Function& function, const std::string& name, bool required) {
      function = reinterpret_cast<Function>(dlsym(library, name.c_str()));
      if (function != nullptr || !required) return;
      throw std::invalid_argument("does not export " + name + "; a plugin must, with C linkage (extern \"C\")");
    };
    find(plugin.create, "hh_create", true);
    find(plugin.allocate, "hh_allocate", true);
    find(plugin.attach, "hh_attach", false);
    find(plugin.detach, "hh_detach", false);
    find(plugin.release, "hh_release", false);
    find(plugin.destroy, "hh_destroy", false);
    return plugin;
  }

  void* (*create)(void* base, std::size_t bytes) = nullptr;
  void* (*allocate)(void* thread, std::size_t bytes) = nullptr;
  void* (*attach)(void* allocator) = nullptr;
  void (*detach)(void* thread) = nullptr;
  void (*release)(void* thread, void* block, std::size_t bytes) = nullptr;
  void (*destroy)(void* allocator) = nullptr;
};

}  // namespace heaphammer::check
