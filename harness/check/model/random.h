#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

namespace heaphammer::check {

constexpr std::uint64_t Mix(std::uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

// SplitMix64. Unlike the standard distributions, it draws the same on every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(Mix(seed)) { Next(); }

  // Each number is worked out a call early, so that whoever branches on it need not wait for the multiplications.
  std::uint64_t Next() { return std::exchange(next_, Mix(state_ += 0x9e3779b97f4a7c15)); }
  std::uint64_t Below(std::uint64_t limit) { return static_cast<std::uint64_t>(__uint128_t{Next()} * limit >> 64); }
  std::uint64_t Between(std::uint64_t low, std::uint64_t high) { return low + Below(high - low + 1); }
  bool OneIn(std::uint64_t chances) { return Below(chances) == 0; }

  // From 1 to 2^`bits`, every scale being about as likely.
  std::uint64_t Scaled(unsigned bits) { return 1 + Below(std::uint64_t{1} << Below(bits + 1)); }

  template <class List>
  auto Among(const List& list) {
    return list.begin()[Below(list.size())];
  }
  template <class T>
  T Among(std::initializer_list<T> list) {
    return list.begin()[Below(list.size())];
  }

  // The index of one of the set bits.
  std::uint8_t BitOf(unsigned mask) {
    const std::uint64_t skip = Below(__builtin_popcount(mask));
    // The first rounds have no branch, since one that depends on chance is mispredicted.
    for (unsigned round = 0; round < 3; ++round) mask &= mask - (skip > round ? 1 : 0);
    for (unsigned round = 3; round < skip; ++round) mask &= mask - 1;
    return static_cast<std::uint8_t>(__builtin_ctz(mask));
  }

 private:
  std::uint64_t state_;
  std::uint64_t next_ = 0;
};

}  // namespace heaphammer::check
