#pragma once

#include <unordered_map>

#include "harness/stress/graph_model.h"

namespace heaphammer {

// Compares the whole graph with its model, once no other thread is left. Throws Mismatch.
template <class M>
class GraphAudit {
 public:
  GraphAudit(M& mutator, GraphModel& graph) : mutator_(mutator), graph_(graph) {}

  // Right after a full collection, what is not strongly or softly reachable must also have been cleared.
  void Run(bool just_collected) {
    for (std::size_t index = 0; index < GraphModel::kGlobals; ++index) {
      Reach(mutator_.Get(graph_.globals[index]), graph_.global_models[index]);
    }
    while (!pending_.empty()) {
      const ModelVertex& model = *pending_.back();
      pending_.pop_back();
      Scan(places_.at(&model), model);
    }
    for (const auto& [reference, target] : loose_) {
      const auto place = places_.find(target);
      if (place != places_.end()) {
        target->Require(mutator_.GetShared(reference, Reference::kReferent) == place->second,
                        "is reachable, but a reference to it was cleared or leads elsewhere");
      } else if (just_collected) {
        target->Require(IsCleared(mutator_, reference), "is unreachable, but a full collection left a reference to it");
      }
    }
  }

 private:
  void Reach(Ref<Vertex> vertex, const ModelVertex* model) {
    if (model == nullptr) return RequireSame(mutator_, vertex, model);
    const auto [place, is_new] = places_.emplace(model, vertex);
    model->Require(place->second == vertex, "exists twice");
    if (!is_new) return;
    RequireSame(mutator_, vertex, model);
    pending_.push_back(model);
  }

  void Scan(Ref<Vertex> vertex, const ModelVertex& model) {
    model.Require(mutator_.Get(vertex, Vertex::kValue) == model.value, "lost a write");
    model.Require(mutator_.Get(vertex, Vertex::kLocked) == model.locked, "lost an update made under its lock");
    for (std::size_t edge = 0; edge < model.edges.size(); ++edge)
      Reach(GetEdge(mutator_, vertex, edge), model.edges[edge]);
    if (model.loose == nullptr) return;
    const Ref<Reference> reference = mutator_.Get(vertex, Vertex::kLoose);
    loose_.emplace_back(reference, model.loose);
    if (mutator_.ClassOf(reference).strength == Strength::kSoft && !IsCleared(mutator_, reference)) {
      Reach(mutator_.template Cast<Vertex>(mutator_.GetShared(reference, Reference::kReferent)), model.loose);
    }
  }

  M& mutator_;
  GraphModel& graph_;
  std::unordered_map<const ModelVertex*, Ref<Vertex>> places_;
  std::vector<const ModelVertex*> pending_;
  std::vector<std::pair<Ref<Reference>, const ModelVertex*>> loose_;
};

}  // namespace heaphammer
