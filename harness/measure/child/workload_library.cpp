// Compiled for each user's workload, after that file, which defines `Workload`. It instantiates Run for every model of
// Memory that a trial uses. What the models need beyond their headers, the trial's program exports.
#include <stdexcept>

#include "harness/measure/child/workload_prelude.h"

namespace heaphammer {
namespace {

template <class W>
class Instantiated final : public LoadedWorkload {
  static_assert(RunsOn<W, HeapMemory<Mutator>>,
                "Workload needs: template <Memory M> std::uint64_t Run(M& memory, int thread) const");

 public:
  explicit Instantiated(const Job& job) : workload_(job), ops_(job.ops) {}

  std::uint64_t Operations() const override {
    if constexpr (requires { workload_.Operations(); }) {
      return workload_.Operations();
    } else {
      return ops_;
    }
  }

  std::optional<std::uint64_t> ExpectedSum(int threads) const override {
    if constexpr (requires { workload_.Expected(0); }) {
      std::uint64_t sum = 0;
      for (int thread = 0; thread < threads; ++thread) sum += workload_.Expected(thread);
      return sum;
    } else {
      return std::nullopt;
    }
  }

 private:
  std::uint64_t RunOn(const std::type_info& model, void* memory, int thread) const override {
    return RunOnOneOf<HeapMemory<Mutator>, HeapMemory<GeneralMutator>, ProbedMemory<Mutator>,
                      ProbedMemory<GeneralMutator>, NativeMemory<MallocAllocator>, NativeMemory<CalledAllocator>,
                      NativeMemory<InlinedAllocator>, NativeMemory<CollectedAllocator>, CountedMemory<CalledAllocator>>(
        model, memory, thread);
  }

  template <class First, class... Rest>
  std::uint64_t RunOnOneOf(const std::type_info& model, void* memory, int thread) const {
    if (model == typeid(First)) return RunAlone(*static_cast<First*>(memory), thread);
    if constexpr (sizeof...(Rest) > 0) {
      return RunOnOneOf<Rest...>(model, memory, thread);
    } else {
      throw std::logic_error(std::string("a user's workload is not compiled for ") + model.name());
    }
  }

  // A function for each model, so that none shares its registers or its inlining budget with another.
  template <class M>
  [[gnu::noinline]] std::uint64_t RunAlone(M& memory, int thread) const {
    return RunIfSuited(workload_, memory, thread);
  }

  const W workload_;
  const std::uint64_t ops_;
};

}  // namespace
}  // namespace heaphammer

extern "C" [[gnu::visibility("default")]] const heaphammer::WorkloadLibrary hh_workload = {
    ::Workload::Info, [](const heaphammer::Job& job) -> std::unique_ptr<heaphammer::LoadedWorkload> {
      return std::make_unique<heaphammer::Instantiated<::Workload>>(job);
    }};
