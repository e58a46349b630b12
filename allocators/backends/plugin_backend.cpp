#include "allocators/backends/plugin_backend.h"

#include <algorithm>

#include "allocators/platform/poison.h"

namespace heaphammer {

class PluginBackend::Client final : public Backend::Client {
 public:
  explicit Client(PluginBackend& backend) : backend_(backend) {
    if (backend.clients_++ == 0) backend.Create();
  }
  ~Client() override {
    Retire();
    if (--backend_.clients_ == 0) backend_.Destroy();
  }

  void* Allocate(std::size_t bytes) override {
    const Plugin& plugin = backend_.plugin_;
    // Attaching waits until now so that it happens on the thread that allocates, as a plugin's thread_local expects.
    if (handle_ == nullptr) [[unlikely]] {
      if (backend_.allocator_ != nullptr) handle_ = plugin.Attach(backend_.allocator_);
      if (handle_ == nullptr) return nullptr;
    }
    const std::size_t padded_bytes = bytes + backend_.alignment_bytes_ - kWordBytes;
    auto* const block = static_cast<std::byte*>(plugin.allocate(handle_, padded_bytes));
    if (!IsSoundBlock(block, padded_bytes, backend_.lent_)) [[unlikely]] {
      if (block == nullptr) return nullptr;
      throw BadBlockError(block, padded_bytes);
    }
    used_end_ = std::max(used_end_, block + padded_bytes);
    return AlignUp(block, backend_.alignment_bytes_);
  }

  void Retire() override {
    if (handle_ == nullptr) return;
    if (backend_.plugin_.detach != nullptr) backend_.plugin_.detach(handle_);
    backend_.used_end_ = std::max(backend_.used_end_, used_end_);
    handle_ = nullptr;
    used_end_ = nullptr;
  }

  void EndCycle() override { backend_.Destroy(); }

 private:
  PluginBackend& backend_;
  void* handle_ = nullptr;
  std::byte* used_end_ = nullptr;
};

std::unique_ptr<Backend::Client> PluginBackend::Attach() { return std::make_unique<Client>(*this); }

void PluginBackend::Reset(Range region) {
  Destroy();
  region_ = region;
  used_end_ = region.begin;
  if (clients_ > 0) Create();
}

void PluginBackend::Create() {
  std::byte* const begin = std::min(AlignUp(used_end_, kPageBytes), region_.end);
  lent_ = {begin, begin + AlignDown(Range{begin, region_.end}.size(), kPageBytes)};
  if (lent_.empty()) return;
  Unpoison(lent_);
  allocator_ = plugin_.create(lent_.begin, lent_.size());
}

void PluginBackend::Destroy() {
  if (allocator_ != nullptr && plugin_.destroy != nullptr) plugin_.destroy(allocator_);
  allocator_ = nullptr;
}

}  // namespace heaphammer
