// Collection logs as HotSpot writes them, so that the tools made for those read ours.
#pragma once

#include <memory>

#include "allocators/heap/events.h"
#include "allocators/heap/options.h"

namespace heaphammer {

// -XX:+PrintGC, PrintGCDetails, PrintTenuringDistribution and PrintGCTimeStamps, as far as `options` has them.
// `swept` says whether the old generation is. `out` outlives the listener, and gets whole records.
std::unique_ptr<HeapListener> MakeJdk8Log(const HeapOptions& options, bool swept, std::ostream& out);

// -Xlog:gc and -Xlog:gc*.
std::unique_ptr<HeapListener> MakeUnifiedLog(const HeapOptions& options, std::ostream& out);

// -XX:+PrintTLAB. `eden` outlives the listener.
std::unique_ptr<HeapListener> MakeTlabLog(const Backend& eden, std::ostream& out);

}  // namespace heaphammer
