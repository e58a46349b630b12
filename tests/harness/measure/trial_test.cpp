#include "harness/measure/trial.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "harness/measure/child/histogram.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

// As the first release wrote it. Every later one has to read it.
constexpr const char* kFormatOneLine =
    R"({"format":1,"workload":"cache","parameters":{"slots":8},"threads":2,"ops":30,"seed":4,"backend":"tlab",)"
    R"("reclaim":"gc","access":"direct","policy":"hotspot","repeat":1,"heap_bytes":536870912,"flags":["-Xmn8m"],"sanitize":"none","status":"ok",)"
    R"("checksum":"18446744073709551615","seconds":0.5,"cpu_seconds":0.75,"operations":60,"peak_rss_bytes":4096,)"
    R"("cores":2,"collections":{"minor":3,"full":1},"contention":{"cas_attempts":9,"cas_failures":2,)"
    R"("other_atomics":0,"locks":0,"lock_waits":0,"refills":7},"fragmentation":{"buffer_waste_bytes":16},)"
    R"("pause_ns":{"p50":1,"p99":2,"p999":3,"max":4,"total":10},"malloc_library":"libc.so.6"})";

TEST(TrialFormat, ReadsAndRewritesFormatOne) {
  const Trial trial = ParseTrial(kFormatOneLine);
  EXPECT_EQ(trial.spec, (TrialSpec{{{"cache", {{"slots", 8}}, 2, 30, 4}, 512 * kMiB, {"-Xmn8m"}}, {"tlab"}, 1}));
  EXPECT_EQ(trial.measured->checksum, UINT64_MAX);
  EXPECT_EQ(trial.measured->contention->cas_failures, 2U);
  EXPECT_EQ(trial.measured->fragmentation->free_bytes, std::nullopt);
  EXPECT_EQ(FormatTrial(trial), kFormatOneLine);
}

TEST(TrialFormat, WhatWasNotMeasuredIsNullNotZero) {
  EXPECT_THAT(FormatTrial({{}, TrialStatus::kCrash}), HasSubstr(R"("status":"crash","checksum":null,"seconds":null)"));
}

TEST(TrialFormat, RefusesALaterFormatAndOtherText) {
  EXPECT_THAT([] { ParseTrial(R"({"format":2})"); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("format 2")));
  for (const char* text : {"", "[]", "{}", R"({"format":1})"}) EXPECT_THROW(ParseTrial(text), std::invalid_argument);
}

RC_GTEST_PROP(TrialFormat, AnyBytesStayOnOneLineAndSurvive, (const std::string& log, std::uint64_t seed)) {
  Trial trial = ParseTrial(kFormatOneLine);
  trial.spec.test.job.seed = seed;
  // With the bytes of a character that stands for a stray byte.
  trial.log = trial.spec.test.job.workload = log + "\xEF\x9F\xA9" + log;
  trial.spec.contender = {.backend = log, .defined_as = "caf\xE9.c", .environment = {{log, log}}, .flags = {log}};
  trial.spec.test.command = {{log, "b"}, log};
  const std::string line = FormatTrial(trial);
  RC_ASSERT(line.find('\n') == std::string::npos);
  RC_ASSERT(ParseTrial(line).spec == trial.spec);
  RC_ASSERT(ParseTrial(line).log == trial.log);
}

TEST(Percentiles, AreByNearestRank) {
  std::vector<std::uint64_t> samples;
  EXPECT_EQ(PercentilesOf(samples), std::nullopt);
  for (std::uint64_t sample = 1000; sample > 0; --sample) samples.push_back(sample);
  EXPECT_THAT(*PercentilesOf(samples), testing::FieldsAre(500, 990, 999, 1000, 500'500, 900, 1000, 1000));
}

}  // namespace
}  // namespace heaphammer
