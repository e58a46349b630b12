// From a workload's name to its class. A new workload joins the list here, and nowhere else.
#pragma once

#include <type_traits>

#include "workloads/cache.h"
#include "workloads/catalog.h"
#include "workloads/churn.h"
#include "workloads/forkjoin.h"
#include "workloads/gcbench.h"
#include "workloads/graph.h"
#include "workloads/handoff.h"
#include "workloads/loaded_workload.h"
#include "workloads/mixed.h"
#include "workloads/phases.h"
#include "workloads/programs/ast.h"
#include "workloads/programs/blobs.h"
#include "workloads/programs/hashmap.h"
#include "workloads/programs/orders.h"
#include "workloads/programs/queue.h"
#include "workloads/programs/snapshots.h"
#include "workloads/programs/splay.h"
#include "workloads/scenario/workload.h"
#include "workloads/scratch.h"
#include "workloads/server.h"
#include "workloads/sync.h"
#include "workloads/trace/replay.h"
#include "workloads/trees.h"

namespace heaphammer {

// Calls `visit` with the std::type_identity of each workload.
template <class Visitor>
void ForEachWorkload(Visitor visit) {
  visit(std::type_identity<Churn>{});
  visit(std::type_identity<Mixed>{});
  visit(std::type_identity<Trees>{});
  visit(std::type_identity<Cache>{});
  visit(std::type_identity<Ordinary<programs::Splay>>{});
  visit(std::type_identity<Ordinary<programs::HashMap>>{});
  visit(std::type_identity<Ordinary<programs::Queue>>{});
  visit(std::type_identity<Ordinary<programs::Ast>>{});
  visit(std::type_identity<Ordinary<programs::Blobs>>{});
  visit(std::type_identity<Ordinary<programs::Orders>>{});
  visit(std::type_identity<Ordinary<programs::Snapshots>>{});
  visit(std::type_identity<Handoff>{});
  visit(std::type_identity<Server>{});
  visit(std::type_identity<ForkJoin>{});
  visit(std::type_identity<Scratch>{});
  visit(std::type_identity<Phases>{});
  visit(std::type_identity<GcBench>{});
  visit(std::type_identity<Graph>{});
  visit(std::type_identity<Sync>{});
}

// Builds the job's workload, which is not a trace or a user's, and calls `visit` with it.
template <class Visitor>
void WithBuiltInWorkload(const Job& job, Visitor visit) {
  if (scenario::NamesScenario(job.workload)) return visit(scenario::Workload(job));
  const std::string_view name = FindWorkload(job.workload).name;
  ForEachWorkload([&]<class W>(std::type_identity<W>) {
    if (W::Info().name == name) visit(W(job));
  });
}

// The same for any job. Of those two, only Run may be called.
template <class Visitor>
void WithWorkload(const Job& job, Visitor visit) {
  if (const trace::Script* script = ScriptOf(job.workload)) return visit(trace::Replay(*script));
  if (KindOfWorkload(job.workload) == WorkloadKind::kSource) return visit(*LoadWorkload(job));
  WithBuiltInWorkload(job, visit);
}

}  // namespace heaphammer
