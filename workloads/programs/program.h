// What the ordinary programs have in common. Each has a twin in scripts/peers/ that makes the same objects and gives
// the same checksum, so a change to one is a change to both.
//
// A program is a template over its Memory, with one instance on each thread's stack:
//
//   static WorkloadInfo Info();
//   P(M& memory, const Job& job, Random random);  // Builds the initial data.
//   std::uint64_t Step();                         // One operation. Returns something that it read from its objects.
//   void Finish();                                // Drops what is left, and breaks its cycles.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "workloads/memory.h"
#include "workloads/programs/plain_memory.h"
#include "workloads/stamped_bytes.h"
#include "workloads/workload.h"

namespace heaphammer {

// SplitMix64.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  static constexpr std::uint64_t Scramble(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  std::uint64_t Next() { return Scramble(state_ += 0x9E3779B97F4A7C15); }
  std::uint32_t Below(std::uint32_t bound) { return static_cast<std::uint32_t>((Next() >> 32) * bound >> 32); }
  // The lower a number, the likelier.
  std::uint32_t SkewedBelow(std::uint32_t bound) { return Below(Below(bound) + 1); }

 private:
  std::uint64_t state_;
};

// Makes a workload of a program.
template <template <class> class Program>
class Ordinary {
 public:
  explicit Ordinary(Job job) : job_(std::move(job)) {}

  static WorkloadInfo Info() {
    WorkloadInfo info = Program<PlainMemory>::Info();
    info.family = Family::kOrdinary;
    return info;
  }

  template <Memory M>
  [[gnu::noinline]] std::uint64_t Run(M& memory, int thread) const {
    Program<M> program(memory, job_, Random(job_.seed + thread + 1));
    std::uint64_t sum = 0;
    for (std::uint64_t left = job_.ops; left > 0; --left) sum = sum * 31 + program.Step();
    program.Finish();
    return sum;
  }

  std::uint64_t Expected(int thread) const {
    PlainMemory memory;
    return Run(memory, thread);
  }

  std::uint64_t Operations() const { return job_.ops; }

 private:
  Job job_;
};

// A parameter that fits a Java int, with room to double it.
inline Parameter SizeParameter(std::string_view name, std::string_view meaning, std::uint64_t default_value) {
  return {name, meaning, default_value, 1, std::uint64_t{1} << 28};
}

inline std::uint32_t SizeIn(const Job& job, const char* name) {
  return static_cast<std::uint32_t>(job.parameters.at(name));
}

// For a caller that writes every element, which a program on malloc would not zero first.
template <Primitive E, Memory M>
[[gnu::always_inline]] inline RefIn<M, Array<E>> NewArrayToFill(M& memory, std::uint32_t length) {
  if constexpr (requires { memory.template NewUnzeroedArray<E>(length); }) {
    return memory.template NewUnzeroedArray<E>(length);
  } else {
    return memory.template NewArray<E>(length);
  }
}

// `source` lies outside the memory.
template <Primitive E, Memory M>
[[gnu::always_inline]] inline RefIn<M, Array<E>> NewCopy(M& memory, std::span<const E> source) {
  const auto array = NewArrayToFill<E>(memory, static_cast<std::uint32_t>(source.size()));
  std::memcpy(memory.Elements(array).data(), source.data(), source.size_bytes());
  return array;
}

// A buffer that spells numbers after a fixed prefix of up to 44 characters, least significant digit first.
class Speller {
 public:
  explicit Speller(std::string_view prefix) : prefix_length_(prefix.size()) {
    std::ranges::copy(prefix, text_.begin());
  }

  // Good until the next call.
  std::span<const std::uint8_t> Spell(std::uint64_t number) {
    std::size_t length = prefix_length_;
    do {
      text_[length++] = static_cast<std::uint8_t>('0' + number % 10);
      number /= 10;
    } while (number != 0);
    return {text_.data(), length};
  }

 private:
  std::size_t prefix_length_;
  std::array<std::uint8_t, 64> text_{};
};

inline std::uint32_t HashText(std::span<const std::uint8_t> text) {
  std::uint32_t hash = 0;
  for (const std::uint8_t byte : text) hash = hash * 31 + byte;
  hash *= 0x9E3779B1;
  return hash ^ hash >> 16;
}

}  // namespace heaphammer
