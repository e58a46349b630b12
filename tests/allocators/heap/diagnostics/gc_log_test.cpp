#include <gmock/gmock.h>

#include <fstream>
#include <regex>

#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

std::string LogOf(const std::string& flags, void (*program)(Rig<>&), const std::string& backend = "tlab") {
  std::ostringstream log;
  HeapOptions options = OptionsFrom(flags, backend);
  options.diagnostics.log = &log;
  {
    Rig rig(options);
    program(rig);
  }
  return log.str();
}

// The program of tests/hotspot/gclogs, and its sizes.
constexpr const char* kGuaranteeSizes = "-Xmx200m -Xmn100m -XX:-UseTLAB ";
void FailTheGuarantee(Rig<>& rig) {
  const auto bytes = [&](std::size_t mib) { return rig.m.NewArray<std::uint8_t>(mib * kMiB); };
  rig.Full();
  const Local a(rig.m, bytes(60));
  bytes(55);
  const Local keep(rig.m, bytes(1));
  bytes(55);
  const Local later(rig.m, bytes(1));
  bytes(55);
}

void FailPromotion(Rig<>& rig) {
  const Local first(rig.m, rig.Block(kMiB + 8));
  rig.Minor();
  LocalArray kept(rig.m, 2);
  for (std::size_t index = 0; index < 2; ++index) {
    kept.Set(index, rig.Block(6 * kMiB));
    rig.Minor();
  }
}

// Keeps the lines that match `wanted`, with every number as 0.
std::string Skeleton(std::istream&& log, const char* wanted = ".") {
  const std::regex filter(wanted);
  const std::regex number("0x[0-9a-f]+|[0-9]+");
  std::string text;
  for (std::string line; std::getline(log, line);) {
    if (std::regex_search(line, filter)) text += std::regex_replace(line, number, "0") + '\n';
  }
  return text;
}

std::ifstream RealLog(const std::string& name) {
  return std::ifstream(HEAPHAMMER_SOURCE_DIR "/tests/hotspot/gclogs/" + name);
}

TEST(GcLog, IsJdk8sSerialLogButForTheNumbers) {
  const std::string log =
      LogOf(kGuaranteeSizes + std::string("-XX:+UseSerialGC -XX:+PrintGCDetails -XX:+PrintTenuringDistribution"),
            FailTheGuarantee);
  EXPECT_EQ(Skeleton(std::istringstream(log)), Skeleton(RealLog("jdk8_serial.log")));
  // The JVM's differ only by the 238K of its own objects.
  EXPECT_THAT(log, HasSubstr("[DefNew: 57344K->57344K(92160K), 0.0000000 secs][Tenured: 61440K->62464K(102400K), "));
  EXPECT_THAT(log, HasSubstr("Desired survivor size 5242880 bytes, new threshold 15 (max 15)\n"
                             "- age   1:    1048592 bytes,    1048592 total\n: 57344K->1024K(92160K), "));
  EXPECT_THAT(log, HasSubstr("] 119808K->63488K(194560K), "));
  EXPECT_THAT(log, HasSubstr(" def new generation   total 92160K, used 57344K [0x"));
  EXPECT_THAT(log, HasSubstr("  eden space 81920K,  68% used [0x"));
}

TEST(GcLog, IsJdk8sCmsLogButForTheConcurrentPhases) {
  const std::string log =
      LogOf(kGuaranteeSizes + std::string("-XX:+UseConcMarkSweepGC -XX:+PrintGCDetails -XX:+PrintTenuringDistribution"),
            FailTheGuarantee);
  const std::string real = Skeleton(RealLog("jdk8_cms.log"), "^(?!.*CMS-)");
  EXPECT_EQ(Skeleton(std::istringstream(log)),
            std::regex_replace(real, std::regex(" \\(concurrent mode failure\\)"), ""));
}

TEST(GcLog, IsJdk17sOneLineLog) {
  const std::string log = LogOf(kGuaranteeSizes + std::string("-XX:+UseSerialGC -Xlog:gc"), FailTheGuarantee);
  // The real log has all of -Xlog:gc*, which pads the tags.
  const std::string real = Skeleton(RealLog("jdk17_serial.log"), "\\[gc +\\]");
  EXPECT_EQ(Skeleton(std::istringstream(log)),
            "[0.0s][info][gc] Using Serial\n" + std::regex_replace(real, std::regex(" +\\]"), "]"));
  EXPECT_THAT(log, HasSubstr("GC(2) Pause Young (Allocation Failure) 116M->116M(190M) "));
  EXPECT_THAT(log, HasSubstr("GC(3) Pause Full (Allocation Failure) 116M->61M(190M) "));
}

TEST(GcLog, JoinsAFailedPromotionToItsFullCollection) {
  const std::string log =
      LogOf(kSmallFixed + std::string("-XX:+UseSerialGC -XX:+PrintGCDetails -XX:+PrintGCTimeStamps"), FailPromotion);
  EXPECT_EQ(Skeleton(std::istringstream(log), "failed"),
            "0.0: [GC (System.gc()) 0.0: [DefNew (promotion failed) : 0K->0K(0K), 0.0 secs]0.0: [Tenured: 0K->0K(0K), "
            "0.0 secs] 0K->0K(0K), [Metaspace: 0K->0K(0K)], 0.0 secs] [Times: user=0.0 sys=0.0, real=0.0 secs] \n");
}

TEST(GcLog, TakesParallelScavengesFormByDefault) {
  const std::string log = LogOf(kSmallFixed + std::string("-XX:+PrintGCDetails"), FailPromotion);
  EXPECT_THAT(Skeleton(std::istringstream(log)),
              HasSubstr("[GC (System.gc()) --[PSYoungGen: 0K->0K(0K)] 0K->0K(0K), 0.0 secs] "
                        "[Times: user=0.0 sys=0.0, real=0.0 secs] \n"
                        "[Full GC (Ergonomics) [PSYoungGen: 0K->0K(0K)] [ParOldGen: 0K->0K(0K)] 0K->0K(0K), "
                        "[Metaspace: 0K->0K(0K)], 0.0 secs] [Times: user=0.0 sys=0.0, real=0.0 secs] \n"
                        "Heap\n"
                        " PSYoungGen      total 0K, used 0K [0, 0, 0)\n"
                        "  eden space 0K, 0% used [0,0,0)\n"));
}

TEST(GcLog, CallsASweptOldGenerationCms) {
  EXPECT_THAT(LogOf("-XX:+PrintGCDetails", [](Rig<>& rig) { rig.Full(); }, "lab-freelist"), HasSubstr("[CMS: "));
}

TEST(GcLog, GivesTheAgesAloneOrNothing) {
  const auto age_one = [](Rig<>& rig) {
    const Local kept(rig.m, rig.Block(600 * kKiB));
    rig.Minor();
  };
  EXPECT_EQ(LogOf(kSmallFixed + std::string("-XX:+PrintTenuringDistribution"), age_one),
            "\nDesired survivor size 524288 bytes, new threshold 1 (max 15)\n"
            "- age   1:     614400 bytes,     614400 total\n");
  EXPECT_EQ(LogOf(kSmallFixed, age_one), "");
}

}  // namespace
}  // namespace heaphammer
