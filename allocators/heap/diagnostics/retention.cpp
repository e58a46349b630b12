#include "allocators/heap/diagnostics/retention.h"

#include <algorithm>
#include <array>

#include "allocators/heap/roots.h"

namespace heaphammer {
namespace {

// A breadth-first search that takes up the references of each strength only when all stronger ones are spent.
class ChainSearch {
 public:
  ChainSearch(const HeapView& view, std::span<const void* const> ignored)
      : view_(view), roots_(view.Roots()), seen_(view) {
    std::erase_if(roots_, [&](const Root& root) {
      return root.id != nullptr && std::ranges::find(ignored, root.id) != ignored.end();
    });
    for (const Root& root : roots_) Reach({root.object, kNoParent});
  }

  std::optional<RetainingChain> Find(WordIndex target) {
    std::array<std::vector<Step>, 4> postponed;
    std::uint32_t next = 0;
    for (const Strength weakest : {Strength::kStrong, Strength::kSoft, Strength::kWeak, Strength::kPhantom}) {
      for (const Step& step : postponed[static_cast<std::size_t>(weakest)]) Reach(step);
      for (; next < steps_.size(); ++next) {
        if (steps_[next].object == target) return ChainTo(next);
        ForEachEdge(view_, steps_[next].object, [&](const Edge& edge) {
          if (edge.strength <= weakest) return Reach({edge.target, next});
          postponed[static_cast<std::size_t>(edge.strength)].push_back({edge.target, next});
        });
      }
    }
    return std::nullopt;
  }

 private:
  static constexpr std::uint32_t kNoParent = UINT32_MAX;

  struct Step {
    WordIndex object;
    std::uint32_t parent;  // An index into steps_.
  };

  void Reach(const Step& step) {
    if (seen_.Insert(step.object)) steps_.push_back(step);
  }

  RetainingChain ChainTo(std::uint32_t last) const {
    std::vector<RetainingLink> links;
    Strength strength = Strength::kStrong;
    Step step = steps_[last];
    for (; step.parent != kNoParent; step = steps_[step.parent]) {
      links.push_back(LinkBetween(steps_[step.parent].object, step.object));
      strength = std::max(strength, links.back().strength);
    }
    std::reverse(links.begin(), links.end());
    return {*std::ranges::find(roots_, step.object, &Root::object), view_.ClassOf(step.object).name, std::move(links),
            strength};
  }

  RetainingLink LinkBetween(WordIndex holder, WordIndex target) const {
    std::optional<Edge> best;
    ForEachEdge(view_, holder, [&](const Edge& edge) {
      if (edge.target == target && (!best || edge.strength < best->strength)) best = edge;
    });
    RetainingLink link = {.kind = best->kind, .strength = best->strength, .target_class = view_.ClassOf(target).name};
    if (link.kind == Edge::Kind::kField) link.field = view_.ClassOf(holder).fields[best->index].name;
    if (link.kind == Edge::Kind::kElement) link.index = best->index;
    return link;
  }

  const HeapView& view_;
  std::vector<Root> roots_;
  ObjectSet seen_;
  std::vector<Step> steps_;  // Every object reached, in the order of reaching.
};

std::string DescribeRoot(const Root& root) {
  constexpr std::array kKinds = {
      "a local of thread ", "a lock of thread ", "a global handle", "static ", "constant ", "class "};
  const bool of_thread = root.kind == RootKind::kStack || root.kind == RootKind::kLock;
  return kKinds[static_cast<std::size_t>(root.kind)] + (of_thread ? std::to_string(root.thread) : root.name);
}

std::string DescribeLink(const RetainingLink& link) {
  constexpr std::array kArrows = {" -> ", " -soft-> ", " -weak-> ", " -phantom-> "};
  std::string text = kArrows[static_cast<std::size_t>(link.strength)];
  if (link.kind == Edge::Kind::kField) text.append(".").append(link.field);
  if (link.kind == Edge::Kind::kElement) text.append("[").append(std::to_string(link.index)).append("]");
  if (link.kind == Edge::Kind::kLoader) text += "its class's loader";
  return text + " (" + link.target_class + ")";
}

}  // namespace

std::optional<RetainingChain> FindRetainingChain(const HeapView& view, WordIndex object,
                                                 std::span<const void* const> ignored) {
  return ChainSearch(view, ignored).Find(object);
}

std::optional<RetainingChain> FindRetainingChain(MutatorCore& mutator, Ref<Object> object,
                                                 std::span<const void* const> ignored) {
  // Another thread's collection may move the object before the world stops for this one.
  const Local<Object> pin(mutator, object);
  std::vector<const void*> all_ignored(ignored.begin(), ignored.end());
  all_ignored.push_back(pin.id());
  std::optional<RetainingChain> chain;
  mutator.heap().Inspect([&](const HeapView& view) {
    const std::vector<Root> roots = view.Roots();
    const auto pinned = std::ranges::find(roots, pin.id(), &Root::id);
    if (pinned != roots.end()) chain = FindRetainingChain(view, pinned->object, all_ignored);
  });
  return chain;
}

std::string DescribeChain(const RetainingChain& chain, std::string_view root_name) {
  constexpr std::size_t kRunsAtEachEnd = 8;
  struct Run {
    std::string text;
    std::size_t links = 0;
  };
  std::vector<Run> runs;
  for (const RetainingLink& link : chain.links) {
    std::string text = DescribeLink(link);
    if (runs.empty() || runs.back().text != text) runs.push_back({std::move(text)});
    ++runs.back().links;
  }
  std::string text = root_name.empty() ? DescribeRoot(chain.root) : std::string(root_name);
  text += " (" + chain.root_class + ")";
  std::size_t left_out = 0;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (index >= kRunsAtEachEnd && index + kRunsAtEachEnd < runs.size()) {
      left_out += runs[index].links;
      continue;
    }
    if (left_out > 0) text.append(" -> ... ").append(std::to_string(std::exchange(left_out, 0))).append(" more ...");
    text += runs[index].text;
    if (runs[index].links > 1) text.append(" x").append(std::to_string(runs[index].links));
  }
  return text;
}

}  // namespace heaphammer
