// The shared memory through which every recorded process hands its calls to the one process that writes the trace.
//
// A call is numbered and stored in one step, a 16-byte CAS on the first unfilled cell. So the cells hold one order for
// all threads, and a thread that is killed or stopped at any instruction leaves no gap and holds up nobody.
#pragma once

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace heaphammer::record {

// Names the ring's file in the environment of the recorded command.
inline constexpr const char* kRingVariable = "HEAPHAMMER_RING";

enum class NoteKind : std::uint64_t {
  kAllocate,        // address, number: bytes
  kAllocateZeroed,  // address, number: bytes
  kAlignment,       // number: the alignment of the thread's next kAllocate
  kFree,            // address
  kReallocating,    // address: the old block, before the call
  kReallocated,     // address, number: bytes; after the call. No address means that it failed or, for 0 bytes, freed.
  kProcess,         // address: the pid; number: the process, which the thread is now in
  kForeignProcess,  // The same, from another pid namespace.
  kCommand,         // address: the next bytes of the command line; number: how many
  kThread,          // number: the process that the thread is now in
  kEndThread,
  kExit,  // address: the microseconds of processor time that the pid has used; number: its most resident KiB
};

inline constexpr int kAddressBits = 48;
inline constexpr int kNumberBits = 36;
inline constexpr int kThreadBits = 24;

struct alignas(16) Note {
  std::uint64_t address : kAddressBits;
  std::uint64_t lap : 16;  // Which trip around the ring filled the cell.
  std::uint64_t number : kNumberBits;
  std::uint64_t thread : kThreadBits;
  NoteKind kind : 4;
};

inline std::uint64_t CpuMicroseconds(const rusage& usage) {
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
}

// Zeroed memory is an empty ring.
class Ring {
 public:
  static constexpr std::uint64_t kCells = std::uint64_t{1} << 18;
  static constexpr std::uint64_t kMagic = 0x31'676e'6972'6868;

  // Lock-free, for any thread of any process. False when the ring is full.
  bool TryPush(Note note) {
    for (std::uint64_t position = hint_.load(std::memory_order_relaxed);; ++position) {
      // Acquire pairs with the release in Drain: the reader is done with the cells below the tail.
      const std::uint64_t tail = tail_.load(std::memory_order_acquire);
      position = std::max(position, tail);
      if (position - tail >= kCells) return false;
      Cell& cell = cells_[position % kCells];
      const Words seen = Load(cell);
      note.lap = LapOf(position);
      if (std::bit_cast<Note>(seen).lap != LapOf(position - kCells)) continue;
      if (!__sync_bool_compare_and_swap(&cell.whole, std::bit_cast<__uint128_t>(seen),
                                        std::bit_cast<__uint128_t>(note))) {
        continue;
      }
      hint_.store(position + 1, std::memory_order_relaxed);
      __builtin_prefetch(&cells_[(position + kPrefetchCells) % kCells], 1);
      return true;
    }
  }

  // For the one reader. Calls `take` with each note that was there at the call, and perhaps later ones, in order.
  // Returns how many.
  template <class Take>
  std::uint64_t Drain(Take take) {
    const std::uint64_t first = tail_.load(std::memory_order_relaxed);
    std::uint64_t position = first;
    for (; position - first < kCells; ++position) {
      const auto note = std::bit_cast<Note>(Load(cells_[position % kCells]));
      if (note.lap != LapOf(position)) break;
      if (position % kReleaseCells == 0) tail_.store(position, std::memory_order_release);
      take(note);
    }
    tail_.store(position, std::memory_order_release);
    return position - first;
  }

  std::uint64_t magic;
  std::uint64_t pid_namespace;  // The reader's.
  std::atomic<bool> closed;
  pthread_mutex_t reader_lives;  // Robust, and never unlocked: it can be taken only when the reader has died.
  std::atomic<std::uint32_t> processes;
  std::atomic<std::uint32_t> threads;
  std::atomic<std::uint64_t> command_cpu_us;  // Set when the command has ended.

 private:
  static constexpr std::uint64_t kPrefetchCells = 64;
  static constexpr std::uint64_t kReleaseCells = 4096;

  using Words = std::array<std::uint64_t, 2>;
  union Cell {
    __uint128_t whole;
    std::uint64_t words[2];
  };

  static std::uint16_t LapOf(std::uint64_t position) { return static_cast<std::uint16_t>(position / kCells + 1); }

  // The word with the lap comes first. Acquire pairs with the CAS: the other word is then at least as new.
  static Words Load(const Cell& cell) {
    return {__atomic_load_n(&cell.words[0], __ATOMIC_ACQUIRE), __atomic_load_n(&cell.words[1], __ATOMIC_RELAXED)};
  }

  alignas(128) std::atomic<std::uint64_t> hint_;  // Every cell below it has been filled. It may lag, or step back.
  alignas(128) std::atomic<std::uint64_t> tail_;
  alignas(128) std::array<Cell, kCells> cells_;
};

}  // namespace heaphammer::record
