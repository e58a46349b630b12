#pragma once

namespace heaphammer {

// Spins on so many threads for 20 ms, and returns the share of that time in which they had no core. It is for trials
// that cannot tell of their own waits, such as a command's or a JVM's.
double StarvedShareOfBusyThreads(int threads);

}  // namespace heaphammer
