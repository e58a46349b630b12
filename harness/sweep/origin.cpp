#include "harness/sweep/origin.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <chrono>

#include "harness/measure/machine.h"

namespace heaphammer {

Origin OriginOf(const Conditions& conditions) {
  Conditions rest = conditions;
  Origin origin;
  origin.machine = fmt::format("{}, {} cores, Linux {}, huge pages {}", rest["processor"], rest["cores"],
                               rest["kernel"], rest["huge pages"]);
  for (const char* name : {"processor", "cores", "kernel", "huge pages"}) rest.erase(name);
  for (const auto& [name, value] : rest) origin.build += fmt::format("{}={}\n", name, value);
  origin.build = Fingerprint(origin.build);
  return origin;
}

Trial RunWithOrigin(TrialRunner& runner, const TrialSpec& spec) {
  const auto began = std::chrono::steady_clock::now();
  Trial trial = runner.Run(spec);
  trial.origin = OriginOf(runner.conditions());
  trial.origin->wall_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  utsname names{};
  uname(&names);
  trial.origin->host = names.nodename;
  return trial;
}

}  // namespace heaphammer
