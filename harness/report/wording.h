// Numbers and names as the report writes them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "harness/measure/trial.h"
#include "harness/report/statistics.h"

namespace heaphammer {

// Three significant digits, or all the whole ones: "0.0123", "12.3", "1234".
std::string Rounded(double value);

// "0", "950", "12.3k", "4.56M", "7.00G", in powers of 1000.
std::string Abbreviated(std::uint64_t count);

// "0%", "<0.1%", "4.2%", "37%".
std::string Percent(double share);

// "2.50x", "0.065x".
std::string Multiple(double ratio);

// The same, after "~" if it has an interval and is indistinguishable from 1.
std::string MarkedMultiple(const Estimate& ratio);

// "2.41-2.59", with "?" after it if the samples drifted, or nothing if there is no interval.
std::string Interval(const Estimate& ratio, std::string_view between = "-");

// "4.2%", "?" if the samples drifted, or nothing if there is no interval.
std::string Margin(const Estimate& estimate);

// "2.50x (2.41 to 2.59)", or "2.50x" if there is no interval.
std::string Times(const Estimate& ratio);

// "12.345", "0.0123": to the millisecond at least, and to three digits.
std::string Seconds(double seconds);

// "412 Mops/s", or "0.412 s" for a run of a command.
std::string SpeedOf(double throughput, const Case& test);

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

// As a shell would take it: "sqlite3 :memory: < 'my script.sql'".
std::string CommandLine(const Invocation& command);

std::string_view SanitizerName(Flavour flavour);

// "a", "a or b", "a, b or c". There is at least one.
std::string Listed(std::span<const std::string> items, std::string_view conjunction = "and");

}  // namespace heaphammer
