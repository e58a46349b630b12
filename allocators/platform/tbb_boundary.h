// The only code that includes oneTBB is behind this header.
//
// The installed library is not instrumented, so ThreadSanitizer cannot see how it orders threads, and would report
// false races in any instrumented file that inlines its headers. So tbb_boundary.cpp is built without sanitizers,
// reaches its callers only through function pointers, and announces each fork and join. Use threads.h instead.
#pragma once

namespace heaphammer::tbb_boundary {

struct Callback {
  void (*function)(void* context, int index) noexcept;
  void* context;
};

void LimitThreads(int threads);

// Calls back once for each index, all at once on different threads. False, with no call made, if fewer turn up.
bool RunTogether(int threads, Callback callback);

struct Arena;
Arena* OpenArena(int workers);
void Enqueue(Arena* arena, Callback callback);
void CloseArena(Arena* arena);  // Returns when every callback has run.

struct ForkJoinArena;
ForkJoinArena* OpenForkJoinArena(int threads);
void Lead(ForkJoinArena* pool, Callback callback);  // Calls back once, and then dismisses the helpers.
void Help(ForkJoinArena* pool, int helper);
void CloseForkJoinArena(ForkJoinArena* pool);
void Fork(Callback callback);  // Calls back with 0 and with 1, as two tasks.

struct Queue;
Queue* OpenQueue();
void Push(Queue* queue, int value);
int Pop(Queue* queue);  // Waits for a value.
void CloseQueue(Queue* queue);

}  // namespace heaphammer::tbb_boundary
