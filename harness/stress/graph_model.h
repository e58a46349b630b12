// The graph that stress mutates, as it is on the heap and as it ought to be.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "allocators/heap/references.h"

namespace heaphammer {

// The heap and the model disagree.
class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Vertex {
  static constexpr Field<std::uint64_t, "id"> kId{};
  static constexpr Field<std::uint32_t, "value"> kValue{};
  static constexpr Field<std::uint16_t, "locked"> kLocked{};  // Counts acts of locking, and is guarded by the lock.
  static constexpr Field<Vertex, "left"> kLeft{};
  static constexpr Field<Vertex, "right"> kRight{};
  static constexpr Field<Array<Vertex>, "more"> kMore{};
  static constexpr Field<Array<std::uint8_t>, "payload"> kPayload{};
  static constexpr Field<Reference, "loose"> kLoose{};
  static constexpr Class kClass{"Vertex", kId, kValue, kLocked, kLeft, kRight, kMore, kPayload, kLoose};
};

struct ModelVertex {
  static constexpr std::size_t kFieldEdges = 2;

  std::uint8_t PayloadByte(std::size_t index) const { return static_cast<std::uint8_t>(id * 31 + index); }

  void Require(bool holds, const char* what) const {
    if (!holds) throw Mismatch("vertex " + std::to_string(id) + " " + what);
  }

  std::uint64_t id = 0;
  std::size_t payload_bytes = 0;
  bool of_loaded_class = false;

  // A thread changes these together with the heap's fields, under GraphModel::Guard.
  std::uint32_t value = 0;
  std::vector<ModelVertex*> edges;  // Left, right, and then the array's.
  ModelVertex* loose = nullptr;     // The referent of kLoose.

  std::atomic<std::uint16_t> locked = 0;
  std::atomic<std::uint32_t> hash = 0;
  std::atomic<bool> dead = false;  // A reference to it was seen cleared, so it must never be reached again.
};

// What the threads of one round share. The model's vertices last for the whole round.
struct GraphModel {
  static constexpr std::size_t kGlobals = 32;

  GraphModel(Heap& heap, int threads) : queue(heap), vertices(static_cast<std::size_t>(threads)) {
    for (std::size_t index = 0; index < kGlobals; ++index) globals.emplace_back(heap);
  }

  // No safepoint may fall while it is held: a thread that waits for it does not count as blocked.
  [[nodiscard]] std::unique_lock<std::mutex> Guard(std::uint64_t key) {
    return std::unique_lock(guards[key % guards.size()]);
  }

  std::vector<Global<Vertex>> globals;
  std::array<ModelVertex*, kGlobals> global_models{};
  Global<ReferenceQueue> queue;
  std::vector<std::deque<ModelVertex>> vertices;  // By the thread that made them.
  std::array<std::mutex, 61> guards;
};

template <class M>
Ref<Vertex> GetEdge(M& mutator, Ref<Vertex> vertex, std::size_t edge) {
  if (edge == 0) return mutator.Get(vertex, Vertex::kLeft);
  if (edge == 1) return mutator.Get(vertex, Vertex::kRight);
  return mutator.Get(mutator.Get(vertex, Vertex::kMore), edge - ModelVertex::kFieldEdges);
}

template <class M>
void SetEdge(M& mutator, Ref<Vertex> vertex, std::size_t edge, Ref<Vertex> target) {
  if (edge == 0) {
    mutator.Set(vertex, Vertex::kLeft, target);
  } else if (edge == 1) {
    mutator.Exchange(vertex, Vertex::kRight, target);  // So that both kinds of store meet the barrier.
  } else {
    mutator.Set(mutator.Get(vertex, Vertex::kMore), edge - ModelVertex::kFieldEdges, target);
  }
}

// Compares all that never changes. Both may be null.
template <class M>
void RequireSame(M& mutator, Ref<Vertex> vertex, const ModelVertex* model) {
  if (model == nullptr) {
    if (vertex) throw Mismatch("a reference that should be null is not");
    return;
  }
  model->Require(static_cast<bool>(vertex), "was lost: a reference to it is null");
  model->Require(mutator.Get(vertex, Vertex::kId) == model->id, "was replaced by another object");
  model->Require(!model->dead.load(std::memory_order_relaxed), "is reachable, though a reference to it was cleared");
  model->Require(mutator.ClassOf(vertex).name == (model->of_loaded_class ? "Loaded" : "Vertex"), "has the wrong class");
  const auto more = mutator.Get(vertex, Vertex::kMore);
  model->Require((more ? mutator.Length(more) : 0) + ModelVertex::kFieldEdges == model->edges.size(),
                 "has the wrong number of edges");
  const auto payload = mutator.Get(vertex, Vertex::kPayload);
  model->Require((payload ? mutator.Length(payload) : 0) == model->payload_bytes, "has a payload of the wrong length");
  for (std::size_t index = 0; index < model->payload_bytes; index += 1 + index / 8) {
    model->Require(mutator.Get(payload, index) == model->PayloadByte(index), "has a damaged payload");
  }
}

}  // namespace heaphammer
