// The child that runs a trial on a built-in backend, a plugin or a preloaded malloc.
#include "allocators/backends/catalog.h"
#include "harness/measure/child/subjects.h"
#include "harness/measure/contenders.h"
#include "harness/measure/source_work.h"
#include "harness/measure/user_allocator.h"

namespace heaphammer {
namespace {

Measurement MeasureAny(const TrialSpec& spec) {
  const Contender& contender = spec.contender;
  std::optional<Plugin> plugin;
  if (const auto library = UserAllocator::PluginOfThisChild()) plugin = Plugin::Load(*library);
  if (contender.reclaim == Reclaim::kGc) return MeasureHeap(spec, plugin);
  if (plugin) return MeasureReleasingPlugin(spec, *plugin);
  const bool direct = contender.reclaim == Reclaim::kFree && !spec.test.measures.any();
  if (FindBackend(contender.backend) == nullptr) return direct ? MeasureMalloc(spec) : MeasureCalledMalloc(spec);
  return direct && CanBeInlined(contender) && contender.calls == Calls::kInline ? MeasureInlined(spec)
                                                                                : MeasureCalledBackend(spec);
}

}  // namespace
}  // namespace heaphammer

int main(int argc, char** argv) {
  return argc > 1 ? heaphammer::AnswerAboutWorkload(argv[1]) : heaphammer::ServeTrial(heaphammer::MeasureAny);
}
