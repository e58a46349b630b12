#include "harness/check/clients/plugin_client.h"

#include <fmt/core.h>

namespace heaphammer::check {
namespace {

// The client writes this much of the front of a block, and its last word. The plugin's writes are caught anywhere in a
// block.
constexpr std::uint64_t kUsedBytes = 256;

void WriteStamp(Address block, std::uint64_t bytes) {
  // As an address or an index, it leads nowhere.
  const std::uint64_t stamp = 0xc11e'c11e'c11e'c11e ^ Ledger::Get().served % 0x1000 << 4;
  const std::uint64_t front = std::min(bytes, kUsedBytes);
  front == kWordBytes ? AccessWord(block, kWordBytes, true, kCallSite) : Access(block, front, true, kCallSite);
  std::fill_n(At<std::uint64_t>(block), front / kWordBytes, stamp);
  if (bytes == front) return;
  AccessWord(block + bytes - kWordBytes, kWordBytes, true, kCallSite);
  *At<std::uint64_t>(block + bytes - kWordBytes) = stamp;
}

}  // namespace

PluginClient::PluginClient(const Subject& subject) : AllocatorClient(subject, /*work_per_op=*/1 << 20) {
  const auto find = [&]<class Function>(Function*& function, std::string_view name) {
    function = subject.EntryPoint<Function>(name);
  };
  find(plugin_.create, "hh_create");
  find(plugin_.allocate, "hh_allocate");
  find(plugin_.attach, "hh_attach");
  find(plugin_.detach, "hh_detach");
  find(plugin_.release, "hh_release");
  find(plugin_.destroy, "hh_destroy");
}

// Null refuses the region, as null from hh_attach refuses the thread.
bool PluginClient::Create() {
  BeginCall("create", /*must_progress=*/false, [] { return fmt::format("create({})", machine.region_bytes()); });
  void* const allocator = Ledger::Get().allocator = plugin_.create(At(machine.region()), machine.region_bytes());
  EndCall(true, allocator);
  return allocator != nullptr;
}

void PluginClient::Destroy() {
  if (plugin_.destroy == nullptr) return;
  BeginCall("destroy");
  plugin_.destroy(Ledger::Get().allocator);
  EndCall();
}

void* PluginClient::Attach() {
  if (plugin_.attach == nullptr) return Ledger::Get().allocator;
  ArriveBetweenCalls();
  BeginCall("attach");
  void* const handle = plugin_.attach(Ledger::Get().allocator);
  EndCall(true, handle);
  return handle;
}

void PluginClient::Detach() {
  if (plugin_.detach == nullptr) return;
  ArriveBetweenCalls();
  BeginCall("detach");
  plugin_.detach(Self().handle);
  EndCall();
}

MallocBlock PluginClient::Obtain(const Op& op) {
  const std::uint64_t bytes = op.bytes;
  ArriveBetweenCalls();
  BeginCall("allocate", /*must_progress=*/true, [&] { return fmt::format("allocate({})", bytes); });
  void* const result = plugin_.allocate(Self().handle, bytes);
  EndCall(true, result);
  if (result == nullptr) return {};

  const Address address = AddressOf(result);
  const std::uint64_t offset = address - machine.region();
  if (offset >= machine.region_bytes() || bytes > machine.region_bytes() - offset) {
    scheduler.Fail({Fault::kOutOfRegion, fmt::format("{}, not within the region of {} bytes",
                                                     DescribeGot(address, bytes), machine.region_bytes())});
  }
  if (address % kWordBytes != 0) {
    scheduler.Fail({Fault::kMisaligned, DescribeGot(address, bytes) + ", which is not a multiple of 8"});
  }
  Hold(address, bytes);
  WriteStamp(address, bytes);
  return {At(address), bytes};
}

void PluginClient::GiveBack(const MallocBlock& block) {
  const Address address = AddressOf(block.address);
  WriteStamp(address, block.usable_bytes);
  held::Remove(address, block.usable_bytes);
  BeginCall("release", /*must_progress=*/true,
            [&] { return fmt::format("release({}, {})", NameOf(address), block.usable_bytes); });
  plugin_.release(Self().handle, block.address, block.usable_bytes);
  EndCall();
}

}  // namespace heaphammer::check
