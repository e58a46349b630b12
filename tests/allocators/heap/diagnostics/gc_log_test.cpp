#include "allocators/heap/diagnostics/gc_log.h"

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

TEST(GcLog, IsJdk17sDetailedLogButForThePhases) {
  const std::string log = LogOf(kGuaranteeSizes + std::string("-XX:+UseSerialGC -Xlog:gc*"), FailTheGuarantee);
  const auto unpadded = [](const std::string& text) { return std::regex_replace(text, std::regex(" +\\]"), "]"); };
  EXPECT_EQ(unpadded(Skeleton(std::istringstream(log))),
            unpadded(Skeleton(RealLog("jdk17_serial.log"), "^(?!.*gc,phases).*(Using|GC\\(|exit)")));
  EXPECT_THAT(log, HasSubstr("GC(4) DefNew: 57344K(92160K)->1024K(92160K) Eden: 57344K(81920K)->0K(81920K) "
                             "From: 0K(10240K)->1024K(10240K)\n"));
}

TEST(GcLog, GivesOneLineACollectionUnlessDetailsAreAskedFor) {
  for (const char* flag : {"-verbose:gc", "-XX:+PrintGC"}) {
    const std::string log = LogOf(kGuaranteeSizes + std::string(flag), FailTheGuarantee);
    EXPECT_THAT(log, testing::StartsWith("[Full GC (System.gc())  0K->0K(194560K), "));
    EXPECT_THAT(log, HasSubstr(" secs]\n[GC (Allocation Failure)  119808K->63488K(194560K), "));
    EXPECT_EQ(std::ranges::count(log, '\n'), 4);
  }
  const auto skeleton = [](const char* flags) { return Skeleton(std::istringstream(LogOf(flags, FailPromotion))); };
  EXPECT_EQ(skeleton("-Xmx20m -Xmn10m -verbose:gc -XX:+PrintGCDetails"),
            skeleton("-Xmx20m -Xmn10m -XX:+PrintGCDetails"));
}

TEST(GcLog, NamesTheCausesOfAnAdaptiveHeapUnderEveryCollector) {
  for (const char* collector : {"-XX:+UseParallelGC", "-XX:+UseSerialGC"}) {
    const HeapOptions options = OptionsFrom(collector + std::string(" -XX:+PrintGCDetails"));
    for (const auto& [cause, name] :
         {std::pair{CollectionCause::kIdle, "(Idle)"}, {CollectionCause::kOldGrowth, "(Ergonomics)"}}) {
      std::ostringstream log;
      const Collection collection = {.kind = CollectionKind::kFull, .cause = cause};
      MakeJdk8Log(options, /*swept=*/false, log)->OnCollection(collection);
      MakeUnifiedLog(options, log)->OnCollection(collection);
      EXPECT_THAT(log.str(), testing::StartsWith(std::string("[Full GC ") + name));
      EXPECT_THAT(log.str(), HasSubstr(std::string("GC(0) Pause Full ") + name));
    }
  }
}

TEST(GcLog, AccountsForEachThreadsTlabs) {
  const auto two_threads = [](Rig<>& rig) {
    rig.Block(kKiB);
    {
      const Blocking blocked(rig.m);
      Mutator(rig.heap).NewArray<std::uint8_t>(8);
    }
    // The other thread's object keeps the TLAB from growing, and 64 KiB is too much to give up.
    rig.Block(100 * kKiB);
    rig.Minor();
  };
  EXPECT_EQ(LogOf(kSmallFixed + std::string("-XX:+PrintTLAB -XX:TLABSize=64k"), two_threads),
            "TLAB: gc thread: 0x0000000000000001 [id:  1] desired_size: 64KB slow allocs: 1  refill waste: 1056B "
            "alloc: 0.61203      101KB refills: 1 waste 98.5% gc: 65536B slow: 0B fast: 0B\n"
            "TLAB totals: thrds: 1  refills: 1 max: 1 slow allocs: 1 max 1 waste: 98.5% gc: 65536B max: 65536B "
            "slow: 0B max: 0B fast: 0B max: 0B\n");
  EXPECT_EQ(LogOf(kSmallFixed + std::string("-XX:+PrintTLAB -XX:-UseTLAB"), two_threads), "");
}

TEST(GcLog, ShowsAnObjectStayingAtAgeFifteenUnderAThresholdOfSixteen) {
  const std::string log = LogOf(
      "-Xmx20m -XX:NewSize=5m -XX:MaxNewSize=10m -XX:MaxTenuringThreshold=16 "
      "-XX:+PrintTenuringDistribution -XX:+VerifyAfterGC",
      [](Rig<>& rig) {
        Local<Link> list(rig.m);
        Prepend(rig.m, list, 100);
        for (int count = 0; count < 20; ++count) rig.Minor();
        EXPECT_EQ(SumOf(rig.m, list.get()), SumBelow(100));
      });
  EXPECT_THAT(log, testing::EndsWith("Desired survivor size 524288 bytes, new threshold 16 (max 16)\n"
                                     "- age  15:       2400 bytes,       2400 total\n"));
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
