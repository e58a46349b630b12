// Writes plain structures as one word that is safe in a shell, a URL or JSON, and reads them back. It serves replay
// tokens and the messages to and from child processes. A structure takes part by having `auto Fields()`, which ties
// its members.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

namespace heaphammer::check {
namespace codec {

// A number is written low bits first, five to a character. The upper half of the alphabet means that more follow.
inline constexpr std::string_view kAlphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-";
inline constexpr unsigned kBits = 5;
inline constexpr std::uint64_t kMore = 1U << kBits;

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

template <class T>
void Write(std::string& out, T& value) {
  if constexpr (Number<T>) {
    auto rest = static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse): Read narrows it again.
    for (; rest >= kMore; rest >>= kBits) out += kAlphabet[kMore + rest % kMore];
    out += kAlphabet[rest];
  } else if constexpr (requires { value.Fields(); }) {
    std::apply([&](auto&... field) { (Write(out, field), ...); }, value.Fields());
  } else if constexpr (requires { value.has_value(); }) {
    bool present = value.has_value();
    Write(out, present);
    if (present) Write(out, *value);
  } else {
    std::size_t size = value.size();
    Write(out, size);
    for (auto& element : value) Write(out, element);
  }
}

template <class T>
void Read(std::string_view& in, T& value) {
  if constexpr (Number<T>) {
    std::uint64_t number = 0;
    for (std::uint64_t shift = 0, digit = kMore; digit >= kMore; shift += kBits) {
      digit = in.empty() ? std::string_view::npos : kAlphabet.find(in.front());
      if (digit == std::string_view::npos || shift >= 64) throw std::invalid_argument("it is cut short or mistyped");
      number |= digit % kMore << shift;
      in.remove_prefix(1);
    }
    value = static_cast<T>(number);
  } else if constexpr (requires { value.Fields(); }) {
    std::apply([&](auto&... field) { (Read(in, field), ...); }, value.Fields());
  } else if constexpr (requires { value.has_value(); }) {
    bool present = false;
    Read(in, present);
    if (present) Read(in, value.emplace());
  } else {
    std::size_t size = 0;
    Read(in, size);
    if (size > in.size()) throw std::invalid_argument("it is cut short");
    value.resize(size);
    for (auto& element : value) Read(in, element);
  }
}

}  // namespace codec

template <class T>
std::string Encode(T value) {
  std::string text;
  codec::Write(text, value);
  return text;
}

// Throws std::invalid_argument unless `text` is one whole T.
template <class T>
T Decode(std::string_view text) {
  T value{};
  codec::Read(text, value);
  if (!text.empty()) throw std::invalid_argument("it has extra characters");
  return value;
}

}  // namespace heaphammer::check
