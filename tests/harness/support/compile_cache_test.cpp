#include "harness/support/compile_cache.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

namespace heaphammer {
namespace {

class CompileCache : public testing::Test {
 protected:
  CompileCache() {
    std::filesystem::create_directories(folder_);
    setenv("XDG_CACHE_HOME", folder_.c_str(), 1);
    Write("value.h", "#define VALUE 1\n");
    Write("plugin.c", "#include \"value.h\"\nint class = VALUE;\n");
  }
  ~CompileCache() override { std::filesystem::remove_all(folder_); }

  void Write(const std::string& name, const std::string& text) { std::ofstream(folder_ / name) << text; }
  std::filesystem::path Compile(const std::string& flag = "-O0") {
    return CompileCached(folder_ / "plugin.c", {"-c", flag}, ".o");
  }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "compile cache " + std::to_string(getpid());
};

TEST_F(CompileCache, CompilesOnce) {
  const std::filesystem::path first = Compile();
  const auto written = std::filesystem::last_write_time(first);
  EXPECT_EQ(Compile(), first);
  EXPECT_EQ(std::filesystem::last_write_time(first), written);
}

TEST_F(CompileCache, NoticesNewFlagsAndChangedHeaders) {
  const std::filesystem::path first = Compile();
  EXPECT_NE(Compile("-g"), first);
  Write("value.h", "#define VALUE 2\n");
  EXPECT_NE(Compile(), first);
}

TEST_F(CompileCache, PassesOnTheCompilersErrors) {
  Write("plugin.c", "int x = missing;\n");
  EXPECT_THAT([&] { Compile(); }, testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("plugin.c:1:9")));
}

}  // namespace
}  // namespace heaphammer
