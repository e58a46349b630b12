// For libFuzzer: any bytes either compile and run for a while, or are refused with a message.
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "workloads/scenario/placement.h"
#include "workloads/scenario/run.h"
#include "workloads/scenario/timing_dependence.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace scenario = heaphammer::scenario;
  constexpr std::uint64_t kSteps = 200;
  try {
    const std::string_view source(reinterpret_cast<const char*>(data), size);
    scenario::Compile("input", source, scenario::ClassCode::kSkip);
    scenario::Program program = scenario::Compile("input", source);
    if (size % 8 == 0) scenario::DropTimingDependentResults(program);
    scenario::PlaceObjects(program, {});
    for (scenario::Method& method : program.methods) {
      for (scenario::Instruction& instruction : method.code) {
        if (instruction.op == scenario::Op::kMonitor) instruction.b = scenario::kNone;  // No wait takes time.
      }
    }
    // The flags are checked but not obeyed, since they could ask for dumps.
    scenario::OptionsFor(program, {});
    const heaphammer::HeapOptions options = {
        .heap_bytes = 2 * heaphammer::kMiB, .backend = "lab-freelist", .collector_threads = 1};
    scenario::Observer silence;
    scenario::Run(program, options, size % 2 == 0 ? scenario::Regime::kTracing : scenario::Regime::kCounting, silence,
                  {.tell_steps = size % 4 == 2, .max_steps = kSteps});
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
