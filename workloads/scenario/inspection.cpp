#include "workloads/scenario/inspection.h"

#include <fmt/core.h>

#include <algorithm>

#include "allocators/heap/diagnostics/retention.h"
#include "allocators/heap/locks/lock_stack.h"
#include "allocators/heap/locks/monitor.h"
#include "allocators/objects/mark_word_decoding.h"

namespace heaphammer::scenario {
namespace {

WordIndex ObjectIn(const HeapView& view, const void* root) {
  const std::vector<Root> roots = view.Roots();
  return std::ranges::find(roots, root, &Root::id)->object;
}

std::string DescribeNamed(const RetainingChain& chain, const RootNames& names) {
  return DescribeChain(chain, names(chain.root.id));
}

std::string ExplainReferent(const HeapView& view, WordIndex reference, const RootNames& names) {
  WordIndex referent = 0;
  ForEachEdge(view, reference, [&](const Edge& edge) {
    if (edge.strength != Strength::kStrong) referent = edge.target;
  });
  if (referent == 0) return "the reference is cleared";
  return DescribeNamed(*FindRetainingChain(view, referent), names);
}

std::string Explain(const HeapView& view, const void* root, const RootNames& names) {
  const WordIndex object = ObjectIn(view, root);
  if (view.ClassOf(object).strength != Strength::kStrong) return ExplainReferent(view, object, names);
  const std::optional chain = FindRetainingChain(view, object, {&root, 1});
  if (chain && chain->strength == Strength::kStrong) return DescribeNamed(*chain, names);
  const std::string alone = fmt::format("only {} ({})", names(root), view.ClassOf(object).name);
  return chain ? fmt::format("{} holds it strongly; there is also {}", alone, DescribeNamed(*chain, names))
               : alone + " holds it";
}

}  // namespace

std::string ExplainRetention(Heap& heap, const void* root, const RootNames& names) {
  std::string text;
  heap.Inspect([&](const HeapView& view) { text = Explain(view, root, names); });
  return text;
}

MarkWord UnlockedMarkOf(MarkWord mark) {
  if (mark.state() == MarkWord::State::kThin) return mark.pointer<LockRecord>()->displaced;
  return mark.state() == MarkWord::State::kInflated ? MarkWord(mark.pointer<Monitor>()->header) : mark;
}

std::string DescribeHeader(MarkWord mark, std::string_view thread) {
  const DecodedMarkWord decoded = DecodeMarkWord(mark.bits(), MarkWordForm::kClassic64);
  std::string text = fmt::format("0x{:016x} {}", mark.bits(), decoded.state);
  for (const char* const name : {"age", "hash", "thread", "epoch"}) {
    const std::optional value = decoded.Find(name);
    if (value && (*value != 0 || name == std::string_view("age"))) text += fmt::format(", {} {}", name, *value);
    if (name == std::string_view("thread") && !thread.empty()) text += fmt::format(" ({})", thread);
  }
  return text;
}

}  // namespace heaphammer::scenario
