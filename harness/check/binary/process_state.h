// What the kernel says about a process. Nothing here allocates, unless it throws std::system_error.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>

namespace heaphammer::check {

// All of this process's addresses, which RLIMIT_AS bounds.
std::uint64_t MappedBytes();

// Its private and writable addresses, which RLIMIT_DATA bounds.
std::uint64_t WritableBytes();

// Its anonymous pages that are resident, less those that MADV_FREE has given up.
std::uint64_t ResidentBytes();

// Whether the thread, of this process or of its child, waits on a futex with no time limit.
bool SleepsForEver(pid_t thread);

// What the processor clock of a thread or a process reads. It is 0 once its owner has gone.
std::chrono::nanoseconds CpuTime(clockid_t clock);

void ForEachThread(const std::function<void(pid_t)>& visit);

}  // namespace heaphammer::check
