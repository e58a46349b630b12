// The recorded process's end of the ring. All of preload/ runs inside malloc, perhaps before any constructor, in
// programs that may have no C++ library: it allocates nothing, throws nothing, keeps errno and holds no descriptor.
#pragma once

#include <cstddef>
#include <cstdint>

#include "harness/record/ring.h"

namespace heaphammer::record {

struct ThreadState {
  std::uint32_t process;  // The process in which this thread announced itself, or 0.
  std::uint32_t number;
  bool muted;             // Inside the real allocator, whose calls to itself are not the program's.
  const void* allocated;  // The last block noted, so that operator new can tell whether malloc saw its block.
  const void* deleting;   // The block that operator delete has noted and is now freeing.
};

// Initial-exec, since the general model calls malloc.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread{};

// Finds the ring. Without one, and once its reader has gone, notes are dropped and the program runs on.
void Connect();

void Send(NoteKind kind, const void* address, std::size_t number = 0);

// Notes a block that the real allocator has just returned, unless it is null, and returns it.
void* NoteAllocation(NoteKind kind, void* block, std::size_t bytes, std::size_t alignment = 0);

}  // namespace heaphammer::record
