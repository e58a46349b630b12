#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/harness/cli/command_test.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;
using LayoutCommandTest = CommandTest;

TEST_F(LayoutCommandTest, JsonIsWhatEachJvmGave) {
  int compared = 0;
  for (const auto& entry : std::filesystem::directory_iterator(HEAPHAMMER_SOURCE_DIR "/tests/hotspot/layout")) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".json") continue;
    const nlohmann::json configs = nlohmann::json::parse(std::ifstream(path))["configs"];
    std::filesystem::copy(path.replace_extension(".heap"), scratch_.path());
    for (const nlohmann::json& measured : configs) {
      std::string words = "layout --json " + path.filename().string() + " --jdk " + measured["jdk"].dump();
      for (const nlohmann::json& flag : measured["flags"]) words += " " + flag.get<std::string>();
      EXPECT_EQ(nlohmann::json::parse(Heaphammer(words).output), measured) << words;
      ++compared;
    }
  }
  EXPECT_EQ(compared, 12 * 8);
}

TEST_F(LayoutCommandTest, TheTableAccountsForEveryByte) {
  std::ofstream(scratch_.path() / "a.heap")
      << "class A { long a; static int s; }\nclass B extends A { byte b; A[] c; }";
  EXPECT_THAT(Heaphammer("layout a.heap").output,
              HasSubstr("class B extends A\n"
                        "  offset  size  type  field\n"
                        "       0     8        (mark word)\n"
                        "       8     4        (class pointer)\n"
                        "      12     1  byte  B.b\n"
                        "      13     3        (gap)\n"
                        "      16     8  long  A.a\n"
                        "      24     4  A[]   B.c\n"
                        "      28     4        (padding)\n"
                        "  32 bytes an instance; 7 lost: 3 in gaps and 4 in padding\n"));
}

TEST_F(LayoutCommandTest, SizesArraysAndJavaClasses) {
  std::ofstream(scratch_.path() / "A.java")
      << "public class A { Long id; List<A> all = List.of(); byte[] b = new byte[3]; }";
  const auto layout = [&](const std::string& words) {
    return nlohmann::json::parse(Heaphammer("layout --json " + words).output);
  };
  const nlohmann::json json = layout("--array String[3] A.java --array long[1k]");
  EXPECT_EQ(json["arrays"], (nlohmann::json{{"byte[3]", 24}, {"String[3]", 32}, {"long[1024]", 8208}}));
  EXPECT_EQ(json["classes"],
            nlohmann::json::parse(R"({"A": {"size": 24, "offsets": {"A.id": 12, "A.all": 16, "A.b": 20}}})"));
  EXPECT_EQ(layout("--array int[1] --jdk 25 -XX:+UseCompactObjectHeaders")["arrays"]["int[1]"], 16);
  EXPECT_EQ(layout("--array Object[3] -XX:-UseCompressedOops")["arrays"]["Object[3]"], 40);
}

TEST_F(LayoutCommandTest, DecodesAMarkWordInBothForms) {
  const auto decode = [&](const std::string& words) {
    return nlohmann::json::parse(Heaphammer("layout --json --mark-word " + words).output);
  };
  const nlohmann::json narrow = decode("0x1234_5679");
  EXPECT_EQ(narrow["64"]["hash"], 0x123456);
  EXPECT_EQ(narrow["32"]["hash"], 0x12345679 >> 7);
  EXPECT_EQ(narrow["32"]["age"], 15);
  EXPECT_EQ(decode("0x00007f3ee400a005")["64"]["state"], "biased");
  EXPECT_EQ(decode("0x00007f3ee400a005")["32"], nullptr);
  EXPECT_EQ(decode("0b110")["32"]["monitor_address"], "0x4");
  EXPECT_EQ(decode("-1")["mark"], "0xffffffffffffffff");
  EXPECT_EQ(decode("0x0000140000000801 --jdk 25 -XX:+UseCompactObjectHeaders")["64"]["class"], 5);
  EXPECT_THAT(Heaphammer("layout --mark-word 13").output, HasSubstr("32-bit: biasable"));
}

TEST_F(LayoutCommandTest, RefusesWhatItCannotMean) {
  std::ofstream(scratch_.path() / "a.heap") << "class A {}";
  for (const char* words :
       {"", "a.heap --mark-word 1", "a.heap --jdk 11", "a.heap -XX:+UseCompactObjectHeaders",
        "a.heap -XX:ObjectAlignmentInBytes=12", "--mark-word 0019", "--array int", "--array itn[1]", "--array int[4g]",
        "--array int[1][2]", "--array int[1]x", "--mark-word 7f3e", "--mark-word 0x10000000000000000"}) {
    EXPECT_EQ(Heaphammer(std::string("layout ") + words).exit_code, 2) << words;
  }
}

}  // namespace
}  // namespace heaphammer
