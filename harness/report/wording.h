// Numbers and names as the report writes them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "harness/measure/trial.h"
#include "harness/report/statistics.h"

namespace heaphammer {

// Three significant digits, or all the whole ones: "0.0123", "12.3", "1234".
std::string Figure(double value);

// "0", "950", "12.3k", "4.56M", "7.00G", in powers of 1000.
std::string Tally(std::uint64_t count);

// "0%", "<0.1%", "4.2%", "37%".
std::string Percent(double share);

// "2.50x (2.41 to 2.59)", or "2.50x" if it has no interval.
std::string Times(const Estimate& ratio);

std::string Mebibytes(std::uint64_t bytes);
std::string Milliseconds(std::uint64_t ns);

// "1 thread", "2 threads".
std::string Counted(std::uint64_t count, std::string_view noun);

// 0 when `whole` is.
double Share(std::uint64_t part, std::uint64_t whole);

// The regime and any variant: "gc", "gc, handle", "free, pointer".
std::string ModeOf(const Contender& contender);

// "tlab (gc)".
std::string LabelOf(const Contender& contender);

std::string_view SanitizerName(Flavour flavour);

// For the content of an element of HTML or SVG. Control characters, which XML forbids, become spaces.
std::string Escaped(std::string_view text);

}  // namespace heaphammer
