#pragma once

#include <csignal>

namespace heaphammer {

// The kernel sends these when memory runs out, and at the limits on processor time and on a file's size.
inline bool IsSignalOfALimit(int signal) { return signal == SIGKILL || signal == SIGXCPU || signal == SIGXFSZ; }

}  // namespace heaphammer
