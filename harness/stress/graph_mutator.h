#pragma once

#include <algorithm>
#include <random>
#include <thread>

#include "allocators/heap/classes.h"
#include "harness/stress/graph_model.h"

namespace heaphammer {

// One thread's random operations on the shared graph, each made on the heap and the model and checked against it.
// It works through a few registers, which are its only roots.
template <class M>
class GraphMutator {
 public:
  GraphMutator(M& mutator, GraphModel& graph, int thread, std::mt19937_64& random)
      : mutator_(mutator),
        graph_(graph),
        thread_(static_cast<std::size_t>(thread)),
        random_(random),
        registers_(mutator, kRegisters) {}

  // Returns false if memory ran out, after letting go of enough to carry on.
  bool Step() {
    try {
      Operate();
      return true;
    } catch (const OutOfMemoryError&) {
      for (std::size_t index = 0; index < kRegisters; ++index) Assign(index, nullptr, nullptr);
      for (std::size_t index = 0; index < GraphModel::kGlobals; index += 1 + Below(3)) Publish(index, 0);
      return false;
    }
  }

 private:
  static constexpr std::size_t kRegisters = 12;

  struct Operation {
    unsigned weight;
    void (GraphMutator::*run)(std::size_t, std::size_t);  // Takes two different registers, the first not null.
  };

  void Operate() {
    static constexpr std::array kOperations = {
        Operation{200, &GraphMutator::Replace},    Operation{250, &GraphMutator::Link},
        Operation{250, &GraphMutator::Follow},     Operation{60, &GraphMutator::Rewrite},
        Operation{50, &GraphMutator::Share},       Operation{40, &GraphMutator::Litter},
        Operation{40, &GraphMutator::Loosen},      Operation{50, &GraphMutator::FollowLoose},
        Operation{40, &GraphMutator::Synchronise}, Operation{20, &GraphMutator::Hash},
        Operation{3, &GraphMutator::GrowChain},    Operation{2, &GraphMutator::FanIn},
        Operation{3, &GraphMutator::Interrupt}};
    static constexpr std::size_t kTotalWeight = [] {
      std::size_t total = 0;
      for (const Operation& operation : kOperations) total += operation.weight;
      return total;
    }();
    const std::size_t a = Below(kRegisters);
    const std::size_t b = (a + 1 + Below(kRegisters - 1)) % kRegisters;
    if (models_[a] == nullptr) return Replace(a, b);
    RequireSame(mutator_, At(a), models_[a]);
    auto operation = kOperations.begin();
    for (std::size_t dice = Below(kTotalWeight); dice >= operation->weight; ++operation) dice -= operation->weight;
    (this->*operation->run)(a, b);
  }

  std::size_t Below(std::size_t bound) { return random_() % bound; }

  // 0 half the time, mostly small, and now and then up to `most`.
  std::size_t SomeLength(std::size_t most) { return Below(2) == 0 ? 0 : Below(Below(64) == 0 ? most : 24); }

  Ref<Vertex> At(std::size_t index) const { return registers_.template get<Vertex>(index); }

  void Assign(std::size_t index, Ref<Vertex> vertex, ModelVertex* model) {
    RequireSame(mutator_, vertex, model);
    registers_.Set(index, vertex);
    models_[index] = model;
  }

  // An instance of a class that only it keeps loaded.
  Ref<Vertex> NewOfLoadedClass() {
    Declare<Vertex>(mutator_);
    const Local<Loader> boot(mutator_);
    const auto source = [](std::string_view /*name*/) {
      return ClassDefinition{.super = "Vertex", .fields = {{"extra", FieldType::kLong}}};
    };
    return mutator_.template Cast<Vertex>(NewByName(mutator_, NewLoader(mutator_, boot, source), "Loaded"));
  }

  void Make(std::size_t index, std::size_t more_edges, std::size_t payload_bytes) {
    std::deque<ModelVertex>& mine = graph_.vertices[thread_];
    ModelVertex& model = mine.emplace_back();
    model.id = mine.size() * graph_.vertices.size() + thread_;
    model.edges.resize(ModelVertex::kFieldEdges + more_edges);
    model.payload_bytes = payload_bytes;
    model.of_loaded_class = Below(500) == 0;

    const Local vertex(mutator_, model.of_loaded_class ? NewOfLoadedClass() : mutator_.template New<Vertex>());
    mutator_.Set(vertex, Vertex::kId, model.id);
    if (more_edges > 0) mutator_.Set(vertex, Vertex::kMore, mutator_.template NewArray<Vertex>(more_edges));
    if (payload_bytes > 0) {
      const auto payload = mutator_.template NewArray<std::uint8_t>(payload_bytes);
      const std::span<std::uint8_t> bytes = mutator_.Elements(payload);
      for (std::size_t at = 0; at < payload_bytes; ++at) {
        model.Require(std::exchange(bytes[at], model.PayloadByte(at)) == 0, "was made in memory that was not zeroed");
      }
      mutator_.Set(vertex, Vertex::kPayload, payload);
    }
    Assign(index, vertex, &model);
  }

  void Connect(std::size_t a, std::size_t edge, std::size_t b) {
    const auto guard = graph_.Guard(models_[a]->id);
    SetEdge(mutator_, At(a), edge, At(b));
    models_[a]->edges[edge] = models_[b];
  }

  void Publish(std::size_t global, std::size_t index) {
    const auto guard = graph_.Guard(global);
    mutator_.Set(graph_.globals[global], At(index));
    graph_.global_models[global] = models_[index];
  }

  // The operations.

  void Replace(std::size_t a, std::size_t /*b*/) { Make(a, SomeLength(3000), SomeLength(20'000)); }

  void Link(std::size_t a, std::size_t b) { Connect(a, Below(models_[a]->edges.size()), b); }

  void Follow(std::size_t a, std::size_t b) {
    const std::size_t edge = Below(models_[a]->edges.size());
    const auto guard = graph_.Guard(models_[a]->id);
    Assign(b, GetEdge(mutator_, At(a), edge), models_[a]->edges[edge]);
  }

  void Rewrite(std::size_t a, std::size_t /*b*/) {
    ModelVertex& model = *models_[a];
    const auto guard = graph_.Guard(model.id);
    model.Require(mutator_.Get(At(a), Vertex::kValue) == model.value, "lost a write");
    mutator_.Set(At(a), Vertex::kValue, model.value = static_cast<std::uint32_t>(random_()));
  }

  void Share(std::size_t a, std::size_t b) {
    const std::size_t global = Below(GraphModel::kGlobals);
    if (Below(4) == 0) return Publish(global, a);
    const auto guard = graph_.Guard(global);
    Assign(b, mutator_.Get(graph_.globals[global]), graph_.global_models[global]);
  }

  // Dirties memory that later objects must find zeroed. A few arrays are larger than a small Eden.
  void Litter(std::size_t /*a*/, std::size_t /*b*/) {
    const auto garbage = mutator_.template NewArray<std::uint64_t>(Below(Below(200) == 0 ? 50'000 : 500));
    std::ranges::fill(mutator_.Elements(garbage), ~std::uint64_t{0});
  }

  void Loosen(std::size_t a, std::size_t b) {
    if (models_[b] == nullptr) return;
    const Local referent(mutator_, At(b));
    const Local queue(mutator_, mutator_.Get(graph_.queue));
    const auto make = [&]() -> Ref<Reference> {
      if (Below(2) == 0) return mutator_.template New<WeakReference>(referent, queue);
      if (Below(2) == 0) return mutator_.template New<SoftReference>(referent);
      return mutator_.template New<PhantomReference>(referent, queue);
    };
    const Ref<Reference> reference = make();
    const auto guard = graph_.Guard(models_[a]->id);
    mutator_.Set(At(a), Vertex::kLoose, reference);
    models_[a]->loose = models_[b];
  }

  void FollowLoose(std::size_t a, std::size_t b) {
    if (const Ref<Reference> queued = Dequeue(mutator_, mutator_.Get(graph_.queue));
        queued && !IsCleared(mutator_, queued)) {
      throw Mismatch("a reference was enqueued without being cleared");
    }
    const auto guard = graph_.Guard(models_[a]->id);
    ModelVertex* const target = models_[a]->loose;
    const Ref<Reference> reference = mutator_.Get(At(a), Vertex::kLoose);
    models_[a]->Require(static_cast<bool>(reference) == (target != nullptr), "has the wrong reference object");
    if (target == nullptr) return;
    if (IsCleared(mutator_, reference)) {
      target->dead.store(true, std::memory_order_relaxed);
    } else if (const Ref<Object> referent = Referent(mutator_, reference)) {
      Assign(b, mutator_.template Cast<Vertex>(referent), target);
    }
  }

  // The count is read, and written only after something that may collect or inflate, so a lock that leaks loses one.
  void Synchronise(std::size_t a, std::size_t b) {
    ModelVertex& model = *models_[a];
    const Locked outer(mutator_, At(a));
    if (Below(40) == 0) mutator_.Wait(At(a), std::chrono::microseconds(Below(50)));
    const std::uint16_t count = mutator_.Get(At(a), Vertex::kLocked);
    model.Require(count == model.locked.load(std::memory_order_relaxed), "lost an update made under its lock");
    if (Below(4) == 0) {
      const Locked inner(mutator_, At(a));
      Litter(a, b);
    }
    if (Below(8) == 0) Hash(a, b);
    if (Below(8) == 0) mutator_.NotifyAll(At(a));
    mutator_.Set(At(a), Vertex::kLocked, static_cast<std::uint16_t>(count + 1));
    model.locked.fetch_add(1, std::memory_order_relaxed);
  }

  void Hash(std::size_t a, std::size_t /*b*/) {
    const std::uint32_t hash = mutator_.IdentityHash(At(a));
    const std::uint32_t former = models_[a]->hash.exchange(hash, std::memory_order_relaxed);
    models_[a]->Require(former == 0 || former == hash, "changed its identity hash");
  }

  // Enough live objects for collector threads to share.
  void GrowChain(std::size_t a, std::size_t b) {
    for (std::size_t left = Below(400); left > 0; --left) {
      Make(b, 0, 0);
      Connect(b, Below(2), a);
      std::swap(a, b);
    }
  }

  // An array whose two halves point to the same young objects, which makes two collector threads race for them.
  void FanIn(std::size_t a, std::size_t b) {
    const std::size_t half = 300 + Below(700);
    Make(a, 2 * half, 0);
    for (std::size_t index = 0; index < half; ++index) {
      Make(b, 0, 0);
      Connect(a, ModelVertex::kFieldEdges + index, b);
      Connect(a, ModelVertex::kFieldEdges + half + index, b);
    }
    Publish(Below(GraphModel::kGlobals), a);
  }

  void Interrupt(std::size_t /*a*/, std::size_t /*b*/) {
    const std::size_t dice = Below(16);
    if (dice < 6) return mutator_.Collect(dice == 0 ? CollectionKind::kFull : CollectionKind::kMinor);
    if (dice == 6) return mutator_.heap().DeflateIdleMonitors();
    if (dice == 7) return static_cast<void>(mutator_.heap().Stats());
    const Blocking blocked(mutator_);
    std::this_thread::sleep_for(std::chrono::microseconds(Below(200)));
  }

  M& mutator_;
  GraphModel& graph_;
  const std::size_t thread_;
  std::mt19937_64& random_;
  LocalArray registers_;
  std::array<ModelVertex*, kRegisters> models_{};
};

}  // namespace heaphammer
