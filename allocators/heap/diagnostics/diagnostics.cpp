#include "allocators/heap/diagnostics/diagnostics.h"

#include <iostream>

#include "allocators/heap/diagnostics/gc_log.h"
#include "allocators/heap/diagnostics/heap_dumper.h"

namespace heaphammer {

std::vector<std::unique_ptr<HeapListener>> MakeDiagnostics(const HeapOptions& options, bool swept,
                                                           const Backend& eden) {
  const DiagnosticOptions& wanted = options.diagnostics;
  std::ostream& log = wanted.log != nullptr ? *wanted.log : std::cout;
  std::vector<std::unique_ptr<HeapListener>> listeners;
  if (wanted.print_tlab) listeners.push_back(MakeTlabLog(eden, log));
  if (wanted.print_gc || wanted.print_gc_details || wanted.print_tenuring_distribution) {
    listeners.push_back(MakeJdk8Log(options, swept, log));
  }
  if (wanted.log_gc || wanted.log_gc_details) listeners.push_back(MakeUnifiedLog(options, log));
  if (wanted.dump_before_full || wanted.dump_on_out_of_memory) {
    listeners.push_back(std::make_unique<HeapDumper>(wanted, log));
  }
  return listeners;
}

}  // namespace heaphammer
