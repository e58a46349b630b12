#pragma once

#include <memory>
#include <vector>

#include "allocators/heap/events.h"
#include "allocators/heap/options.h"

namespace heaphammer {

// The listeners that write the logs and dumps of options.diagnostics. `swept` says whether the old generation is.
std::vector<std::unique_ptr<HeapListener>> MakeDiagnostics(const HeapOptions& options, bool swept, const Backend& eden);

}  // namespace heaphammer
