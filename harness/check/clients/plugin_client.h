#pragma once

#include "allocators/backends/plugin.h"
#include "harness/check/clients/allocator_client.h"

namespace heaphammer::check {

// Calls a plugin as docs/plugins.md says that a program may, and checks the blocks that it gets.
class PluginClient final : public AllocatorClient {
 public:
  explicit PluginClient(const Subject& subject);

  bool can_release() const override { return plugin_.release != nullptr; }

 private:
  bool Create() override;
  void Destroy() override;
  void* Attach() override;
  void Detach() override;
  MallocBlock Obtain(const Op& op) override;
  void GiveBack(const MallocBlock& block) override;

  Plugin plugin_;
};

}  // namespace heaphammer::check
