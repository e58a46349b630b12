// What the command asks of check-instrument, which reads it encoded from its standard input.
//
// The program writes the image to the path that is its one argument, and appends a newline and the encoded
// Instrumented, so that one file holds both. It exits with 0, or prints why not and exits with one of the statuses
// below.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace heaphammer::check {

inline constexpr int kSourcesUnusable = 2;
inline constexpr int kSourcesInconclusive = 3;

struct InstrumentRequest {
  struct Unit {
    auto Fields() { return std::tie(source, bitcode); }

    std::string source;  // For messages.
    std::string bitcode;
  };

  // An integer that the sources declare extern, and that is given its value here.
  struct Constant {
    auto Fields() { return std::tie(name, value); }

    std::string name;
    std::uint64_t value = 0;
  };

  auto Fields() { return std::tie(name, units, is_whole_build, prefix, constants, omitted, stand_ins, linker); }

  std::string name;  // Of the subject, for messages.
  std::vector<Unit> units{};
  bool is_whole_build = false;  // The units are all that a build compiles, so they may include tests and other forms.
  std::string prefix{};
  std::vector<Constant> constants{};
  std::vector<std::string> omitted{};    // Entry points that the subject is to be without.
  std::vector<std::string> stand_ins{};  // The library symbols that the worker defines, without kStandInPrefix.
  std::string linker{};                  // A C++ compiler, which knows where the libraries are.
};

}  // namespace heaphammer::check
