#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cstring>
#include <map>
#include <set>

#include "allocators/platform/range.h"
#include "harness/check/contract/call_generator.h"
#include "harness/check/contract/edge_cases.h"

namespace heaphammer::check {
namespace {

using enum EntryPoint;
using testing::HasSubstr;

// How the model malloc departs from glibc's behaviour.
enum class Trait : std::uint8_t {
  // The standards allow these.
  kNullForZero,
  kBlockForReallocToZero,
  kWeakAlignment,
  kRefusesOddAlignedAlloc,
  kNullOnPosixFailure,
  kLeavesErrno,
  kFreeSetsErrno,
  kMisalignsEmptyBlock,
  // These are faults.
  kRoundsDown,
  kCutsSizeTo32Bits,
  kWrapsHugeSize,
  kSharesZeroBlock,
  kAlignsTo8,
  kCapsAlignment,
  kCallocSkipsLarge,
  kCallocSkipsLastBytes,
  kCallocWraps,
  kReallocCopiesWords,
  kReallocFreesOnFailure,
  kUsableTooSmall,
  kUsableTooLarge,
  kUsableChanges,
  kPosixTakesAnyAlignment,
  kPosixReturnsMinusOne,
  kPvallocDoesNotRound,
  kNewReturnsNull,
  kFreeWritesToNeighbour,
};

// A bump allocator over memory that is never zero. It remembers each block, to see how the contract frees it.
struct Model {
  struct Entry {
    std::size_t bytes;
    std::size_t alignment;
    bool is_from_new;
  };

  bool Has(Trait trait) const { return traits.contains(trait); }

  void* Refuse() const {
    if (!Has(Trait::kLeavesErrno)) errno = ENOMEM;
    return nullptr;
  }

  void* Allocate(std::size_t bytes, std::size_t alignment = 0, bool is_from_new = false) {
    if (live.empty()) top = 1;
    if (Has(Trait::kCutsSizeTo32Bits) && bytes < kAddressSpaceBytes) bytes = static_cast<std::uint32_t>(bytes);
    if (Has(Trait::kWrapsHugeSize) && bytes + 16 < 16) bytes += 16;
    if (bytes > memory.size() || alignment > kMiB) return Refuse();
    if (bytes == 0 && !is_from_new && Has(Trait::kNullForZero)) return nullptr;
    std::size_t natural = Has(Trait::kAlignsTo8) ? 8 : 16;
    if (Has(Trait::kWeakAlignment)) natural = std::clamp<std::size_t>(std::bit_floor(bytes), 1, 16);
    const std::size_t granted = Has(Trait::kCapsAlignment) ? std::min(alignment, kPageBytes) : alignment;
    std::byte* const block = AlignUp(memory.data() + top, granted == 0 ? natural : granted);
    std::size_t room = Has(Trait::kRoundsDown) && bytes > 16 ? AlignDown(bytes, 8) : bytes;
    if (room == 0 && !Has(Trait::kSharesZeroBlock)) room = 1;
    if (block + room > memory.data() + memory.size()) return Refuse();
    top = block + room - memory.data();
    live[block] = {bytes, alignment, is_from_new};
    return std::memset(block, 0xdd, room);
  }

  void Release(void* block, bool is_delete, std::optional<std::size_t> bytes = {},
               std::optional<std::size_t> alignment = {}) {
    if (block == nullptr) return;
    const Entry entry = live.at(block);
    EXPECT_EQ(entry.is_from_new, is_delete);
    EXPECT_EQ(bytes.value_or(entry.bytes), entry.bytes);
    EXPECT_EQ(alignment.value_or(entry.alignment), entry.alignment);
    live.erase(block);
    std::memset(block, 0xfe, entry.bytes + (Has(Trait::kFreeWritesToNeighbour) ? 1 : 0));
    if (Has(Trait::kFreeSetsErrno)) errno = EINVAL;
  }

  std::set<Trait> traits;
  std::vector<std::byte> memory = std::vector<std::byte>(8 * kMiB);
  std::size_t top = 1;
  std::map<void*, Entry> live{};
};

Model* model = nullptr;

void* Calloc(std::size_t count, std::size_t size) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) && !model->Has(Trait::kCallocWraps)) return model->Refuse();
  void* const block = model->Allocate(bytes);
  if (block == nullptr || (model->Has(Trait::kCallocSkipsLarge) && bytes > 16 * kKiB)) return block;
  return std::memset(block, 0, model->Has(Trait::kCallocSkipsLastBytes) ? AlignDown(bytes, 8) : bytes);
}

void* Realloc(void* old_block, std::size_t bytes) {
  if (old_block == nullptr) return model->Allocate(bytes);
  void* const block = bytes != 0 || model->Has(Trait::kBlockForReallocToZero) ? model->Allocate(bytes) : nullptr;
  if (block == nullptr && bytes != 0 && !model->Has(Trait::kReallocFreesOnFailure)) return nullptr;
  const std::size_t kept = std::min(bytes, model->live.at(old_block).bytes);
  if (block != nullptr) std::memcpy(block, old_block, model->Has(Trait::kReallocCopiesWords) ? kept / 8 * 8 : kept);
  model->Release(old_block, false);
  return block;
}

void* AlignedAlloc(std::size_t alignment, std::size_t bytes) {
  if (bytes == 0 && model->Has(Trait::kMisalignsEmptyBlock)) {
    void* const block = model->Allocate(1);
    model->live[block] = {0, alignment, false};
    return block;
  }
  const bool is_odd = !std::has_single_bit(alignment) || bytes % alignment != 0;
  if (!is_odd || !model->Has(Trait::kRefusesOddAlignedAlloc)) return model->Allocate(bytes, std::bit_ceil(alignment));
  errno = EINVAL;
  return nullptr;
}

int PosixMemalign(void** out, std::size_t alignment, std::size_t bytes) {
  if ((alignment < 8 || !std::has_single_bit(alignment)) && !model->Has(Trait::kPosixTakesAnyAlignment)) return EINVAL;
  void* const block = model->Allocate(bytes, std::bit_ceil(alignment));
  if (block != nullptr || bytes == 0 || model->Has(Trait::kNullOnPosixFailure)) *out = block;
  if (block != nullptr || bytes == 0) return 0;
  return model->Has(Trait::kPosixReturnsMinusOne) ? -1 : ENOMEM;
}

void* Pvalloc(std::size_t bytes) {
  const bool rounds = bytes < kAddressSpaceBytes && !model->Has(Trait::kPvallocDoesNotRound);
  return model->Allocate(rounds ? AlignUp(bytes, kPageBytes) : bytes, kPageBytes);
}

std::size_t UsableSize(void* block) {
  if (block == nullptr) return 0;
  const std::size_t bytes = model->live.at(block).bytes;
  if (model->Has(Trait::kUsableChanges) && block != model->live.rbegin()->first) return bytes + 1;
  return model->Has(Trait::kUsableTooSmall) ? bytes / 2 : bytes + (model->Has(Trait::kUsableTooLarge) ? 16 : 0);
}

void* New(std::size_t bytes, std::size_t alignment) {
  if (model->Has(Trait::kNewReturnsNull) && bytes == 0) return nullptr;
  void* const block = model->Allocate(bytes, alignment, true);
  return block != nullptr ? block : throw std::bad_alloc();
}

MallocFunctions ModelFunctions() {
  using Size = std::size_t;
  std::map<std::string, void*> symbols;
  const auto define = [&](const char* name, auto* function) { symbols[name] = reinterpret_cast<void*>(function); };
  define("my_malloc", +[](Size bytes) { return model->Allocate(bytes); });
  define("my_free", +[](void* block) { model->Release(block, false); });
  define("my_calloc", Calloc);
  define("my_realloc", Realloc);
  define("my_aligned_alloc", AlignedAlloc);
  define("my_posix_memalign", PosixMemalign);
  define("my_pvalloc", Pvalloc);
  define("my_malloc_usable_size", UsableSize);
  define("my_free_sized", +[](void* block, Size bytes) { model->Release(block, false, bytes, 0); });
  define("my_free_aligned_sized", +[](void* block, Size to, Size bytes) { model->Release(block, false, bytes, to); });
  define("_Znwm", +[](Size bytes) { return New(bytes, 0); });
  define("_Znam", +[](Size) -> void* { throw std::logic_error("there is no operator delete[] to go with this"); });
  define("_ZnwmSt11align_val_t", New);
  define("_ZdlPv", +[](void* block) { model->Release(block, true, {}, 0); });
  define("_ZdlPvm", +[](void* block, Size bytes) { model->Release(block, true, bytes, 0); });
  define("_ZdlPvmSt11align_val_t", +[](void* block, Size bytes, Size to) { model->Release(block, true, bytes, to); });
  return MallocFunctions::Find("my_", [&](const std::string& name) { return symbols[name]; });
}

// Runs the contract on a model. A failure is thrown as "kind: message".
class Bench final : public MallocEnvironment {
 public:
  explicit Bench(std::set<Trait> traits) : model_{std::move(traits)} { model = &model_; }
  ~Bench() { model = nullptr; }

  void BeforeCall(const MallocCall& /*call*/, const void* /*block*/) override { in_call_ = true; }
  void AfterCall(const MallocCall& /*call*/, const void* /*result*/) override { in_call_ = false; }
  void Hold(const MallocBlock& block) override {
    const auto next = held.lower_bound(block.address + block.extent());
    if (next != held.begin() && std::prev(next)->second > block.address) {
      Fail(Fault::kOverlap, block.call.function, Describe(block.call));
    }
    if (block.extent() > model_.memory.size()) Fail(Fault::kOutOfRegion, block.call.function, Describe(block.call));
    held[block.address] = block.address + block.extent();
  }
  void Unhold(const MallocBlock& block) override { EXPECT_EQ(held.erase(block.address), 1); }
  void Read(const std::byte* address, std::byte* into, std::size_t bytes) override {
    ExpectHeld(address, bytes);
    std::memcpy(into, address, bytes);
  }
  void Write(std::byte* address, const std::byte* from, std::size_t bytes) override {
    ExpectHeld(address, bytes);
    std::memcpy(address, from, bytes);
  }
  void Note(Deviation deviation, const MallocCall& /*call*/) override { deviations.insert(deviation); }
  [[noreturn]] void Fail(Fault fault, EntryPoint /*function*/, std::string_view message) override {
    throw std::runtime_error(std::string(NameOf(fault)) + ": " + std::string(message));
  }

  void TryEdgeCases() const {
    contract.PassNull();
    for (const MallocCall& call : EdgeCases(functions, 64 * kKiB)) TryEdgeCase(contract, call);
  }

  const MallocFunctions functions = ModelFunctions();
  const MallocContract contract{functions, *this};
  std::map<const std::byte*, const std::byte*> held;
  std::set<Deviation> deviations;
  std::uint64_t touched_bytes = 0;

 private:
  void ExpectHeld(const std::byte* address, std::size_t bytes) {
    touched_bytes += bytes;
    const auto next = held.upper_bound(address);
    EXPECT_TRUE(!in_call_ && next != held.begin() && address + bytes <= std::prev(next)->second);
  }

  Model model_;
  bool in_call_ = false;
};

std::set<Trait> LawfulTraits(unsigned mask) {
  std::set<Trait> traits;
  for (unsigned index = 0; index < static_cast<unsigned>(Trait::kRoundsDown); ++index) {
    if ((mask >> index & 1) != 0) traits.insert(static_cast<Trait>(index));
  }
  return traits;
}

RC_GTEST_PROP(MallocContract, AcceptsAnyUseOfALawfulMalloc, (std::uint64_t seed)) {
  Random random(seed);
  Bench bench(LawfulTraits(random.Next()));
  std::array<MallocBlock, 8> blocks;
  for (int step = 0; step < 200; ++step) {
    MallocBlock& block = blocks[random.Below(blocks.size())];
    const std::uint64_t bytes = random.OneIn(20) ? 0 : DrawSize(random, 20'000);
    const bool reallocates = random.OneIn(3) && CanReallocate(bench.functions, block.call);
    const MallocCall call = (reallocates ? DrawReallocation : DrawCall)(random, bench.functions, bytes);
    RC_ASSERT(IsLegal(call) && bench.functions.Supports(call) && call.bytes() == bytes && bytes <= 20'000UL);
    if (!reallocates) bench.contract.Free(block);
    block = reallocates ? bench.contract.Reallocate(block, call) : bench.contract.Allocate(call);
  }
  for (const MallocBlock& block : blocks) bench.contract.Free(block);
  RC_ASSERT(bench.held.empty() && model->live.empty());
}

TEST(MallocContract, AcceptsTheEdgeCasesOfALawfulMallocAndNotesItsDeviations) {
  for (const unsigned mask : {0U, ~0U}) {
    const Bench bench(LawfulTraits(mask));
    bench.TryEdgeCases();
    EXPECT_THAT(model->live, testing::IsEmpty());
    EXPECT_EQ(bench.deviations.size(), mask == 0 ? 0 : kDeviationCount);
  }
}

TEST(MallocContract, CatchesEachPlantedFaultAmongTheEdgeCases) {
  const std::map<Trait, std::string> expected = {
      {Trait::kRoundsDown, "overlap: malloc("},
      {Trait::kCutsSizeTo32Bits, "malloc(0x100000018)"},
      {Trait::kWrapsHugeSize, "contract: malloc(SIZE_MAX) returns a block"},
      {Trait::kSharesZeroBlock, "overlap: malloc(0)"},
      {Trait::kAlignsTo8, "which is not 16-aligned"},
      {Trait::kCapsAlignment, "which is not 8192-aligned"},
      {Trait::kCallocSkipsLarge, "contract: calloc(1, 16385) returns a block whose byte 0 is not zero"},
      {Trait::kCallocSkipsLastBytes, "contract: calloc(1, 1) returns a block whose byte 0 is not zero"},
      {Trait::kCallocWraps, "contract: calloc(0x100000000, 0x100000000) returns a block"},
      {Trait::kReallocCopiesWords, "contract: realloc(p, 1) loses byte 0"},
      {Trait::kReallocFreesOnFailure, "fails, but changes byte 0 of the old block"},
      {Trait::kUsableTooSmall, "returns a block whose malloc_usable_size is"},
      {Trait::kUsableTooLarge, "overlap: "},
      {Trait::kUsableChanges, "malloc_usable_size went from"},
      {Trait::kPosixTakesAnyAlignment, "contract: posix_memalign(&p, 1, 1) returns 0, and not EINVAL"},
      {Trait::kPosixReturnsMinusOne, "returns a negative number"},
      {Trait::kPvallocDoesNotRound, "pvalloc("},
      {Trait::kNewReturnsNull, "contract: operator new(0) returns null"},
      {Trait::kFreeWritesToNeighbour, "corruption: "},
  };
  for (const auto& [trait, message] : expected) {
    EXPECT_THAT([&] { Bench({trait}).TryEdgeCases(); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr(message)));
  }
}

TEST(MallocContract, TouchesOnlySamplesOfALargeBlock) {
  Bench bench({});
  EXPECT_FALSE(bench.contract.Allocate({kMalloc, kMiB}).empty());
  EXPECT_LE(bench.touched_bytes, 2 * Coverage().edge_bytes + Coverage().probes * kWordBytes);
}

TEST(MallocCall, IsDescribedAsItIsWritten) {
  EXPECT_EQ(Describe({kAlignedAlloc, 200, 64}), "aligned_alloc(64, 200)");
  EXPECT_EQ(Describe({kReallocArray, ~7UL, 3}), "reallocarray(p, 3, SIZE_MAX - 7)");
  EXPECT_EQ(Describe({kDeleteSizedAligned, 24, 32}), "operator delete(p, 24, align_val_t(32))");
}

TEST(MallocCall, IsIllegalIfItsOutcomeIsUndefined) {
  EXPECT_TRUE(IsLegal({kPosixMemalign, 8, 24}));
  EXPECT_FALSE(IsLegal({kMemalign, 8, 24}));
  EXPECT_FALSE(IsLegal({kNew, 8, 0, kFree}));
  EXPECT_FALSE(IsLegal({kFree}));
  EXPECT_FALSE(IsLegal({static_cast<EntryPoint>(200)}));
}

}  // namespace
}  // namespace heaphammer::check
