// usage: dump_sample direct|handle 8|17|25 ARRAY_LENGTH FLAG..
// Dumps the sample heap, with a further long[] of that length whose first and last elements are 11 and 22.
#include <iostream>

#include "allocators/heap/flags.h"
#include "allocators/heap/mutator.h"
#include "tests/allocators/heap/diagnostics/sample_heap.h"

namespace heaphammer {
namespace {

void DumpSample(std::span<char*> arguments) {
  HeapOptions options;
  options.access = arguments[1] == std::string_view("handle") ? Access::kHandle : Access::kDirect;
  options.jdk = static_cast<unsigned>(ParseSize(arguments[2], "the JDK"));
  options.diagnostics.dump_before_full = true;
  for (const char* const flag : arguments.subspan(4)) ApplyFlag(options, flag);
  WithSampleHeap(options, [&](GeneralMutator& m) {
    const Local longs(m, m.NewArray<std::int64_t>(ParseSize(arguments[3], "the length")));
    m.Elements(longs).front() = 11;
    m.Elements(longs).back() = 22;
    m.Collect(CollectionKind::kFull);
  });
}

}  // namespace
}  // namespace heaphammer

int main(int argc, char** argv) try {
  if (argc < 4) throw std::invalid_argument("usage: dump_sample direct|handle 8|17|25 ARRAY_LENGTH FLAG..");
  heaphammer::DumpSample({argv, static_cast<std::size_t>(argc)});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
