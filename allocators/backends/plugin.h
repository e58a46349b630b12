// A user's allocator in a shared library. docs/plugins.md has the contract.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "allocators/platform/range.h"

namespace heaphammer {

// A plugin's entry points. All but the first two may be null.
struct Plugin {
  // Loads the library for good. Both throw std::invalid_argument, saying what is missing.
  static Plugin Load(const std::string& file);
  static Plugin From(void* dlopen_handle);

  // A thread's handle, or null if the plugin refuses another thread.
  void* Attach(void* allocator) const { return attach != nullptr ? attach(allocator) : allocator; }

  void* (*create)(void* base, std::size_t bytes) = nullptr;
  void* (*allocate)(void* thread, std::size_t bytes) = nullptr;
  void* (*attach)(void* allocator) = nullptr;
  void (*detach)(void* thread) = nullptr;
  void (*release)(void* thread, void* block, std::size_t bytes) = nullptr;
  void (*destroy)(void* allocator) = nullptr;
};

// Whether the block is 8-aligned and lies within the region. Null does not.
inline bool IsSoundBlock(const void* block, std::size_t bytes, Range region) {
  const auto offset = reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(region.begin);
  return offset % kWordBytes == 0 && offset < region.size() && bytes <= region.size() - offset;
}

// Thrown for a block that is neither null nor sound.
class BadBlockError : public std::runtime_error {
 public:
  BadBlockError(const void* block, std::size_t bytes);
};

}  // namespace heaphammer
