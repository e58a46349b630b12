// Comes before a user's workload, whose own types are hidden so that its class ids are read directly, as a built-in
// workload's are. What these headers define is shared with the trial's program.
#pragma once

#pragma GCC visibility push(default)
#include "harness/measure/child/called_allocator.h"
#include "harness/measure/child/collected_allocator.h"
#include "harness/measure/child/inlined_allocator.h"
#include "harness/measure/child/probed_memory.h"
#include "workloads/counted_memory.h"
#include "workloads/loaded_workload.h"
#pragma GCC visibility pop
