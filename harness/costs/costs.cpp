// Times the parts of the C++ API that no workload isolates, for docs/performance.md.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "allocators/heap/mutator.h"

namespace heaphammer {
namespace {

struct Point {
  static constexpr Field<std::int64_t, "x"> kX{};
  static constexpr Field<Point, "next"> kNext{};
  static constexpr Class kClass{"Point", kX, kNext};
};

// Makes the compiler keep `value` in memory, as it must for an object that is passed to unknown code.
void Keep(const auto& value) { asm volatile("" : : "r"(&value) : "memory"); }

// The median of several batches.
double NsEach(int count, auto body) {
  std::array<double, 7> batches{};
  for (double& batch : batches) {
    const std::uint64_t start_ns = NowNs();
    for (int index = 0; index < count; ++index) body(index);
    batch = static_cast<double>(NowNs() - start_ns) / count;
  }
  std::ranges::sort(batches);
  return batches[batches.size() / 2];
}

void Print(std::string_view what, double ns) { fmt::print("{:48}{:14.1f} ns\n", what, ns); }

void TimeLocks() {
  Heap heap({.biased_locking = true});
  GeneralMutator m(heap);
  const Local object(m, m.New<Point>());
  const auto lock_and_unlock = [&](int /*index*/) {
    m.Lock(object);
    m.Unlock(object);
  };
  Print("lock and unlock, biased", NsEach(2'000'000, lock_and_unlock));
  m.IdentityHash(object);
  Print("lock and unlock, thin", NsEach(2'000'000, lock_and_unlock));
  Print("identity hash, once made", NsEach(2'000'000, [&](int /*index*/) { Keep(m.IdentityHash(object)); }));
  {
    const Locked outer(m, object);
    Print("lock and unlock, thin and already held", NsEach(2'000'000, lock_and_unlock));
    m.Wait(object, std::chrono::nanoseconds(1));
  }
  Print("lock and unlock, inflated", NsEach(2'000'000, lock_and_unlock));
}

void TimeFrames() {
  Heap heap;
  Mutator m(heap);
  const Local neighbour(m, m.New<Point>());
  const auto fill = [&](auto& point, int index) {
    m.Set(point, Point::kX, index);
    m.Set(point, Point::kNext, neighbour);
    Keep(point);
  };
  Print("short-lived object, on the heap", NsEach(10'000'000, [&](int index) {
          const Ref<Point> point = m.New<Point>();
          fill(point, index);
        }));
  Print("short-lived object, in a frame", NsEach(10'000'000, [&](int index) {
          Frame<Point> point(m);
          fill(point, index);
        }));
}

void Grow(Mutator& m, Local<Point>& list, std::size_t count) {
  for (; count > 0; --count) {
    const Ref<Point> point = m.New<Point>();
    m.Set(point, Point::kNext, list);
    list = point;
  }
}

// Old holds one list. A minor collection copies 1,000 objects beside it, and a full one finds no garbage.
void TimePauses(std::size_t old_mib) {
  Heap heap({.heap_bytes = 2 * kGiB, .young_bytes = 40 * kMiB});
  Mutator m(heap);
  Local<Point> old(m);
  Grow(m, old, old_mib * kMiB / m.SizeOf(m.New<Point>()));
  m.Collect(CollectionKind::kFull);
  Print(fmt::format("full collection of {} MiB", old_mib),
        NsEach(1, [&](int /*index*/) { m.Collect(CollectionKind::kFull); }));
  Print(fmt::format("1,000 survivors beside {} MiB of untouched old", old_mib), NsEach(200, [&](int /*index*/) {
          Local<Point> young(m);
          Grow(m, young, 1000);
          m.Collect(CollectionKind::kMinor);
        }));
}

}  // namespace
}  // namespace heaphammer

int main() {
  try {
    heaphammer::TimeLocks();
    heaphammer::TimeFrames();
    for (const std::size_t old_mib : {10, 100, 1000}) heaphammer::TimePauses(old_mib);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
