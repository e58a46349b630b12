#include "allocators/heap/flags.h"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

namespace heaphammer {
namespace {

using enum Flag::Kind;

template <class Value>
void Assign(Value& option, std::uint64_t value) {
  option = static_cast<Value>(value);
}

template <class Value>
void Assign(std::optional<Value>& option, std::uint64_t value) {
  option = static_cast<Value>(value);
}

template <auto kOption>
void SetOption(HeapOptions& options, std::uint64_t value) {
  Assign(options.*kOption, value);
}

template <auto kOption>
void SetBuffers(HeapOptions& options, std::uint64_t value) {
  Assign(options.buffers.*kOption, value);
}

constexpr std::array kHeapFlags = {
    Flag{"Xmx", kAttachedSize, "the size of all generations together", SetOption<&HeapOptions::heap_bytes>},
    Flag{"Xms", kAttachedSize, "checked against -Xmx; pages are committed on first use",
         SetOption<&HeapOptions::initial_heap_bytes>},
    Flag{"Xmn", kAttachedSize, "fixes the size of the young generation", SetOption<&HeapOptions::young_bytes>},
    Flag{"NewRatio", kNumber, "fixes old at this many times young", SetOption<&HeapOptions::new_ratio>},
    Flag{"SurvivorRatio", kNumber, "Eden is this many times a survivor space (8 when sizes are fixed)",
         SetOption<&HeapOptions::survivor_ratio>},
    Flag{"UseAdaptiveSizePolicy", kSwitch, "size Eden by what survives, unless young is fixed (on)",
         SetOption<&HeapOptions::adaptive_sizing>},
    Flag{"MaxTenuringThreshold", kNumber, "the age at which a survivor is promoted at the latest (15)",
         SetOption<&HeapOptions::max_tenuring_threshold>},
    Flag{"TargetSurvivorRatio", kNumber, "percent of a survivor space above which the threshold falls (50)",
         SetOption<&HeapOptions::target_survivor_percent>},
    Flag{"PretenureSizeThreshold", kSize, "objects of this size or more are made old (0: none)",
         SetOption<&HeapOptions::pretenure_bytes>},
    Flag{"UseTLAB", kSwitch, "let tlab and lab-freelist grant buffers (on)", SetBuffers<&BackendOptions::use_buffers>},
    Flag{"TLABSize", kSize, "the size of lab-freelist's buffers, and of tlab's until it resizes them (0: automatic)",
         SetBuffers<&BackendOptions::buffer_bytes>},
    Flag{"ResizeTLAB", kSwitch, "size each thread's TLAB by its share of allocation (on)",
         SetBuffers<&BackendOptions::resize_buffers>},
    Flag{"TLABWasteTargetPercent", kNumber, "the share of Eden that TLAB tails may waste (1)",
         SetBuffers<&BackendOptions::waste_target_percent>},
    Flag{"ZeroTLAB", kSwitch, "zero buffers as they are refilled, not each object as it is made (on)",
         SetOption<&HeapOptions::zero_at_refill>},
    Flag{"ParallelGCThreads", kNumber, "the most threads in a collection (0: one a core)",
         SetOption<&HeapOptions::collector_threads>},
    Flag{"UseCompressedOops", kSwitch, "4-byte references, not 8 (on)", SetOption<&HeapOptions::compressed_references>},
    Flag{"UseCompressedClassPointers", kSwitch, "12-byte headers, not 16 (on)",
         SetOption<&HeapOptions::compressed_class_pointers>},
    Flag{"ObjectAlignmentInBytes", kNumber, "a power of two from 8 to 256 (8)",
         SetOption<&HeapOptions::object_alignment_bytes>},
    Flag{"UseGeneralObjectModel", kSwitch, "look offsets up at run time, as the three flags above must (off)",
         SetOption<&HeapOptions::force_general_model>},
    Flag{"VerifyBeforeGC", kSwitch, "check every live object before each collection (off)",
         SetOption<&HeapOptions::verify_before_collection>},
    Flag{"VerifyAfterGC", kSwitch, "check every live object after each collection (off)",
         SetOption<&HeapOptions::verify_after_collection>},
};

// A flag taken apart, with no regard yet to what its name calls for.
struct Spelling {
  std::string_view name;
  std::string_view value{};
  char sign = 0;
  bool extended = false;  // It began with -XX:
};

Spelling TakeApart(std::string_view flag) {
  constexpr std::string_view kExtended = "-XX:";
  if (!flag.starts_with(kExtended)) {
    if (!flag.starts_with('-') || flag.size() < 4) return {};
    return {flag.substr(1, 3), flag.substr(4)};
  }
  flag.remove_prefix(kExtended.size());
  Spelling spelling = {.name = flag, .extended = true};
  if (flag.starts_with('+') || flag.starts_with('-')) {
    spelling.sign = flag.front();
    spelling.name.remove_prefix(1);
  }
  if (const std::size_t equals = spelling.name.find('='); equals != std::string_view::npos) {
    spelling.value = spelling.name.substr(equals + 1);
    spelling.name = spelling.name.substr(0, equals);
  }
  return spelling;
}

}  // namespace

std::string Flag::Usage() const {
  const std::string text(name);
  if (kind == kAttachedSize) return "-" + text + "SIZE";
  if (kind == kSwitch) return "-XX:[+|-]" + text;
  return "-XX:" + text + (kind == kSize ? "=SIZE" : "=N");
}

std::span<const Flag> HeapFlags() { return kHeapFlags; }

void ApplyFlag(HeapOptions& options, std::string_view flag) {
  const Spelling spelling = TakeApart(flag);
  const auto known = std::ranges::find(kHeapFlags, spelling.name, &Flag::name);
  if (known == kHeapFlags.end()) {
    throw std::invalid_argument("unknown heap flag '" + std::string(flag) + "'; `heaphammer list` shows the flags");
  }
  const bool is_switch = known->kind == kSwitch;
  if (spelling.extended == (known->kind == kAttachedSize) || is_switch != (spelling.sign != 0) ||
      is_switch != spelling.value.empty()) {
    throw std::invalid_argument("heap flag '" + std::string(flag) + "' is written " + known->Usage());
  }
  const std::uint64_t value = is_switch ? spelling.sign == '+' : ParseSize(spelling.value, flag);
  if (known->kind == kNumber && value > std::numeric_limits<int>::max()) {
    throw std::invalid_argument("heap flag '" + std::string(flag) + "' is too large");
  }
  known->apply(options, value);
}

}  // namespace heaphammer
