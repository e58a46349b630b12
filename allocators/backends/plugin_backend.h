#pragma once

#include "allocators/backends/backend.h"
#include "allocators/backends/plugin.h"

namespace heaphammer {

// A plugin as Eden's backend. It grants no buffers, so the plugin is called for every object.
//
// A plugin may keep its own state in its region, which a collection overwrites. So its allocator is destroyed before
// one starts, and created again afterwards. Only clients hear of a collection, so the last to leave destroys it too,
// and the next to come creates it on the pages that are left.
// The heap makes and destroys clients under one lock, and this class relies on that.
class PluginBackend final : public Backend {
 public:
  // A plugin aligns to 8 bytes; a larger `alignment_bytes` is met by asking it for more. Reset gives the region.
  PluginBackend(const Plugin& plugin, std::size_t alignment_bytes)
      : plugin_(plugin), alignment_bytes_(alignment_bytes) {}

  // For HeapOptions::make_backend.
  static auto Maker(const Plugin& plugin, std::size_t alignment_bytes) {
    return [=](Range /*reserved*/) { return std::make_unique<PluginBackend>(plugin, alignment_bytes); };
  }

  // The client's Allocate throws BadBlockError.
  std::unique_ptr<Backend::Client> Attach() override;
  void Reset(Range region) override;
  std::size_t used_bytes() const override { return Range{region_.begin, used_end_}.size(); }

 private:
  class Client;

  void Create();
  void Destroy();

  const Plugin plugin_;
  const std::size_t alignment_bytes_;
  Range region_;
  Range lent_;                     // The part of the region that the allocator was created on.
  std::byte* used_end_ = nullptr;  // Of the highest block that a retired client got.
  void* allocator_ = nullptr;      // Also null when hh_create refused its region, and then so is every block.
  int clients_ = 0;
};

}  // namespace heaphammer
