#include "allocators/backends/catalog.h"

#include <algorithm>
#include <array>

#include "allocators/backends/cas_bump.h"
#include "allocators/backends/free_list.h"
#include "allocators/backends/lab_freelist.h"
#include "allocators/backends/lab_freelist_releasing.h"
#include "allocators/backends/locked_bump.h"
#include "allocators/backends/tlab.h"

namespace heaphammer {
namespace {

template <class Kind>
std::unique_ptr<Backend> Make(Range region, const BackendOptions& options) {
  return std::make_unique<Kind>(region, options);
}

template <class Pool>
std::unique_ptr<RangePool> MakePool(Range region) {
  return std::make_unique<Pool>(region, kBufferGranuleBytes);
}

constexpr std::array kBuiltInBackends = {
    BackendInfo{"cas-bump", "one shared top, a CAS for every object", Progress::kLockFree, Make<CasBump>},
    BackendInfo{"tlab", "thread buffers that size themselves, refilled by CAS", Progress::kLockFree, Make<Tlab>},
    BackendInfo{"lab-freelist", "thread buffers from a lock-free list of free ranges", Progress::kLockFree,
                Make<LabFreeList>, Make<ReleasingLabFreeList>, MakePool<LockFreePool>},
    BackendInfo{"locked-bump", "one shared top under a mutex", Progress::kBlocking, Make<LockedBump>},
    BackendInfo{"free-list", "one coalescing list under a mutex", Progress::kBlocking, Make<FreeList>, Make<FreeList>,
                MakePool<LockedPool>},
};

}  // namespace

std::span<const BackendInfo> BuiltInBackends() { return kBuiltInBackends; }

const BackendInfo* FindBackend(std::string_view name) {
  const auto found = std::ranges::find(kBuiltInBackends, name, &BackendInfo::name);
  return found == kBuiltInBackends.end() ? nullptr : &*found;
}

}  // namespace heaphammer
