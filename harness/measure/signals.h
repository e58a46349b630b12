// The signals that end a trial through no fault of its allocator.
#pragma once

#include <csignal>

namespace heaphammer {

// The kernel sends these when memory runs out, and at the limits on processor time and on a file's size.
inline bool IsSignalOfALimit(int signal) { return signal == SIGKILL || signal == SIGXCPU || signal == SIGXFSZ; }

// Whoever stops a sweep may signal its child first, as Slurm does. So a child that dies of one of these is run once
// more before its death is recorded.
inline bool IsSignalFromOutside(int signal) {
  return signal == SIGHUP || signal == SIGINT || signal == SIGTERM || signal == SIGKILL;
}

}  // namespace heaphammer
