#include "harness/scenario/step_story.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "allocators/backends/backend.h"
#include "harness/scenario/collection_story.h"

namespace heaphammer {
namespace {

using scenario::Spell;
using scenario::Step;
using Source = Allocation::Source;

std::string StepLine(std::string_view label, const std::string& text) {
  return fmt::format("    {:13}{}\n", label, text);
}

// Sizes of objects are exact up to here, so that the addresses beside them add up.
std::string ExactAmount(std::size_t bytes) { return bytes < 64 * kKiB ? fmt::format("{} B", bytes) : Amount(bytes); }

std::string_view Synchronization(const Allocation& allocation) {
  return allocation.cost.locks > 0 ? "under a lock" : "by CAS";
}

std::string SourceInWords(const Allocation& allocation) {
  const bool in_eden = allocation.address.space == SpaceId::kEden;
  switch (allocation.source) {
    case Source::kBuffer:
      return "in the TLAB";
    case Source::kNewBuffer:
      return "in a new TLAB";
    case Source::kGrownBuffer:
      return "in the TLAB, grown in place";
    case Source::kSharedTop:
      if (in_eden) return fmt::format("{} on the shared top", Synchronization(allocation));
      return fmt::format("{} on {}'s top", Synchronization(allocation), scenario::NameOf(allocation.address.space));
    default:
      return fmt::format("from the free list, {}", Synchronization(allocation));
  }
}

// The line that says where the bytes came from, after one for the TLAB if it took a refill.
std::string TellAllocation(std::string_view label, const std::string& what, const Allocation& allocation) {
  const auto [before, after] = PointerMovedBy(allocation);
  const std::string move = fmt::format("{} -> {}", Spell(before), Spell(after));
  const std::string placed = fmt::format("{}{} at {}, {}", what, ExactAmount(allocation.bytes),
                                         Spell(allocation.address), SourceInWords(allocation));
  const std::size_t hole_bytes = allocation.cost.cut_hole_bytes;
  std::string text;
  if (allocation.cost.buffer_waste_bytes > 0) {
    text =
        StepLine("retired", fmt::format("the TLAB, wasting its last {}", Amount(allocation.cost.buffer_waste_bytes)));
  }
  switch (allocation.source) {
    case Source::kBuffer:
      return StepLine(label, fmt::format("{}: its top {}", placed, move));
    case Source::kNewBuffer:
    case Source::kGrownBuffer:
      return text +
             StepLine(
                 allocation.source == Source::kNewBuffer ? "new TLAB" : "grown TLAB",
                 fmt::format("{}, {}: {} {}", Amount(after.in_space - before.in_space), Synchronization(allocation),
                             hole_bytes > 0 ? "a hole's start" : "the shared top", move)) +
             StepLine(label, placed);
    case Source::kSharedTop:
      if (allocation.address.space == SpaceId::kEden && allocation.buffer_free_after > 0) {
        text += StepLine("kept", fmt::format("the TLAB: its last {} is too little for this, and too much to waste",
                                             Amount(allocation.buffer_free_after)));
      }
      return text + StepLine(label, fmt::format("{}: {}", placed, move));
    default:
      return text + StepLine(label, placed) +
             StepLine("hole", hole_bytes < allocation.bytes + kBufferGranuleBytes
                                  ? fmt::format("{}, all used", ExactAmount(hole_bytes))
                                  : fmt::format("{} -> {}: its start {}", ExactAmount(hole_bytes),
                                                ExactAmount(hole_bytes - allocation.bytes), move));
  }
}

std::string ListFields(const scenario::ObjectImage& object) {
  std::vector<std::string> parts;
  for (const scenario::FieldValue& field : object.fields) {
    if (field.offset >= object.header_bytes) parts.push_back(field.name + " = " + field.value);
  }
  if (object.omitted_fields > 0) parts.push_back(fmt::format("and {} more", object.omitted_fields));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string TellCreation(const Step& step) {
  if (step.placement == scenario::Placement::kScalars) {
    return StepLine("replaced", "by its fields, which are zeroed variables of the method; it has no address or header");
  }
  if (step.placement == scenario::Placement::kFrame) {
    return StepLine("placed", "in the method's frame, zeroed and with no header; the heap is not touched");
  }
  const scenario::ObjectImage& object = *step.object;
  std::string text = TellAllocation("placed", "", *step.allocation);
  if (object.bytes > object.header_bytes) {
    // A reference object's constructor has run by the time it is read, and an array's zeros say nothing.
    const bool listed = !object.fields.empty() && !step.type.ends_with("[]") && !step.type.ends_with("Reference");
    text +=
        StepLine("zeroed", ExactAmount(object.bytes - object.header_bytes) + (listed ? ": " + ListFields(object) : ""));
  }
  const bool is_array = step.type.ends_with("[]");
  text += StepLine("header", fmt::format("mark word {}; class {}{}", object.mark, step.type,
                                         is_array ? "; length " + object.fields.front().value : ""));
  if (object.path.in_handle) {
    text += StepLine("handle", fmt::format("number {} points to it, and is the reference", object.path.reference));
  }
  return text;
}

std::string TellPath(const Step& step) {
  const scenario::ObjectImage& object = *step.object;
  const ReferencePath& path = object.path;
  const auto as_address = [](WordIndex word) {
    return fmt::format("{:#x}, the object's address in 8-byte words", word);
  };
  std::string text = StepLine(
      "reference", path.in_handle ? fmt::format("{}, a handle's number", path.reference) : as_address(path.reference));
  if (path.in_handle) text += StepLine(fmt::format("handle {}", path.reference), as_address(*path.in_handle));
  text += StepLine("object", fmt::format("{} at {:#x}, which is {}", ExactAmount(object.bytes), path.object.in_heap,
                                         Spell(path.object)));
  text += StepLine("  +0", "mark word " + object.mark) + StepLine("  +8", "class " + step.type);
  for (const scenario::FieldValue& field : object.fields) {
    text += StepLine(fmt::format("  +{}", field.offset), field.name + " = " + field.value);
  }
  return object.omitted_fields == 0 ? text : text + StepLine("", fmt::format("and {} more", object.omitted_fields));
}

struct LockWords {
  const char* label;
  const char* how;
};

LockWords WordsFor(LockChange::Kind kind) {
  constexpr std::array<LockWords, 11> kWords = {{
      {"locked", "by CAS"},
      {"locked", "with no atomic operation"},
      {"locked", "by CAS: the mark word now points to a lock record"},
      {"locked", "again, by the thread that holds it"},
      {"locked", "by entering the monitor"},
      {"revoked", "without stopping the world"},
      {"revoked", "with the world stopped"},
      {"inflated", "and the mark word now points to a monitor"},
      {"unlocked", "by CAS"},
      {"unlocked", "by leaving the monitor"},
      {"unlocked", "with no atomic operation"},
  }};
  return kWords[static_cast<std::size_t>(kind)];
}

std::string LockInWords(const Step& step) {
  const std::string change =
      step.lock_before == step.lock_after ? "stays " + step.lock_after : step.lock_before + " -> " + step.lock_after;
  return change + ", " + WordsFor(*step.lock).how;
}

}  // namespace

std::pair<HeapAddress, HeapAddress> PointerMovedBy(const Allocation& allocation) {
  const HeapAddress begin = allocation.address;
  const HeapAddress end = begin + allocation.bytes;
  if (allocation.source == Source::kNewBuffer) return {begin, end + allocation.buffer_free_after};
  if (allocation.source == Source::kGrownBuffer)
    return {begin + allocation.buffer_free_before, end + allocation.buffer_free_after};
  return {begin, end};
}

std::string TellStep(const Step& step) {
  switch (step.kind) {
    case Step::Kind::kLoaded:
      return StepLine("loaded", fmt::format("class {}: an instance takes {} B", step.type, step.instance_bytes));
    case Step::Kind::kLinked:
      return TellAllocation("linked", step.type + ".class: ", *step.allocation);
    case Step::Kind::kInitialized:
      return StepLine("initialised", "class " + step.type);
    case Step::Kind::kCreated:
      return TellCreation(step);
    case Step::Kind::kConstructed:
      return StepLine("constructed",
                      step.object && !step.object->fields.empty() ? ListFields(*step.object) : step.type);
    case Step::Kind::kLock:
      return StepLine(WordsFor(*step.lock).label, LockInWords(step));
    default:
      return TellPath(step);
  }
}

std::string TellRepeats(const Step& step) {
  const std::string more = fmt::format("{} more", step.repeats);
  if (step.lock) return fmt::format("{} {}: {}", more, WordsFor(*step.lock).label, LockInWords(step));
  if (step.kind == Step::Kind::kLoaded) return fmt::format("{} of class {} loaded", more, step.type);
  if (step.kind == Step::Kind::kInitialized) return fmt::format("{} of class {} initialised", more, step.type);
  if (!step.allocation) {
    return more + (step.placement == scenario::Placement::kFrame ? " in the frame" : " replaced by their fields");
  }
  return fmt::format("{} {}{} {}: {}, the last at {}", more, step.type,
                     step.kind == Step::Kind::kLinked ? ".class" : "", SourceInWords(*step.allocation),
                     Amount(step.repeated_bytes), Spell(step.allocation->address));
}

}  // namespace heaphammer
