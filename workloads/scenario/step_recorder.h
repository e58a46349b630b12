#pragma once

#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "workloads/scenario/observer.h"
#include "workloads/scenario/step.h"
#include "workloads/scenario/store.h"

namespace heaphammer::scenario {

// Joins the heap's events to the statements that caused them, and passes them to an observer as Steps.
//
// A statement's step is told in full the first time that it takes each form on each thread. Later ones are only
// counted, and the counts are told before the next thing that is told. To keep that order, all of a run's other events
// pass through this class too. Only the thread whose turn it is may call it.
class StepRecorder final : public MutatorListener, public Observer {
 public:
  // Reads an object from the heap. It is called only for a step that is told in full.
  using ImageReader = std::function<ObjectImage()>;

  StepRecorder(const Program& program, Observer& observer)
      : program_(program), observer_(observer), constructing_(program.threads.size()) {}

  // Says whose turn it is. `serial` is that of its mutator.
  void SetRunning(const StoreClient& machine, std::uint64_t serial);

  // The first follows the object's OnAllocation. An empty `read` is for an object that is off the heap.
  void OnCreated(std::string_view type, const ImageReader& read);
  void OnCreatedOffHeap(Placement placement);
  void OnConstructed(const ImageReader& read);
  void OnProbed(std::string_view type, const ImageReader& read);

  void TellRepeats();

  void OnAllocation(const Allocation& allocation) override { allocation_ = allocation; }
  void OnClassStep(ClassStep step, const ClassInfo& info) override;
  void OnLockChange(const LockChange& change) override;

  void OnCollections(std::uint32_t line, std::span<const Collection> collections) override;
  void OnProbe(std::uint32_t line, std::string_view subject, const Probe& probe) override;
  void OnRemark(std::uint32_t line, Remark kind, const std::string& text) override;

 private:
  // The instruction, the thread, the kind of step, its form, and the class.
  using Key = std::tuple<const Instruction*, std::uint32_t, Step::Kind, int, std::string_view>;

  Step NewStep(Step::Kind kind, std::string_view type) const;
  std::string Statement() const;
  std::string LockState(MarkWord mark) const;

  // Counts a repeat and returns null, or returns a step for the caller to fill in and Tell.
  Step* Begin(Step::Kind kind, int form, std::string_view type, const Allocation* allocation);
  void Tell(const Step& step);
  void ExpectConstructor(const Step* told);

  const Program& program_;
  Observer& observer_;
  const StoreClient* machine_ = nullptr;
  std::map<std::uint64_t, std::uint32_t> threads_;  // By the serials of their mutators.
  Allocation allocation_;                           // The latest.
  std::set<std::string, std::less<>> types_;        // The keys point here, since a class may be unloaded.
  std::map<Key, Step> told_;
  std::vector<Step*> repeated_;  // Those with repeats that are still to be told.

  // By thread, for each object whose kConstructed is still to come: its creation, if its constructor is to be told.
  std::vector<std::vector<const Step*>> constructing_;
};

}  // namespace heaphammer::scenario
