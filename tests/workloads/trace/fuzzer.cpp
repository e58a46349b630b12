// For libFuzzer: any bytes are either refused with a message, or are a trace that can be profiled and compiled.
#include <zstd.h>

#include <stdexcept>
#include <string>

#include "workloads/trace/profile.h"
#include "workloads/trace/script_compiler.h"

namespace heaphammer::trace {
namespace {

// Returns how many events could be read.
std::uint64_t Try(const std::string& bytes) {
  const File::Temporary where = {std::filesystem::temp_directory_path()};
  const File file(where);
  file.Write(0, bytes.data(), bytes.size());
  std::uint64_t events = 0;
  try {
    const Trace trace(file.SharedPath());
    EventReader reader(trace);
    for (Event event; reader.Next(event);) events += event.kind != EventKind::kEndThread ? 1 : 0;
    ProfileOf(trace);
    CompileScript(trace, File(where));
  } catch (const std::invalid_argument&) {
    return events;
  }
  return events;
}

std::string Word(std::uint64_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

std::string Number(std::uint64_t value) {
  return value < 0x80 ? std::string(1, static_cast<char>(value)) : static_cast<char>(value | 0x80) + Number(value >> 7);
}

std::string Frame(const std::string& content) {
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), 1));
  return frame;
}

std::string FileOf(const std::string& frames, const std::string& index) {
  const std::string front = std::string(kOpeningMagic) + Word(kVersion) + frames;
  return front + Frame(index) + Word(front.size()) + std::string(kClosingMagic);
}

// One process with one chunk, as docs/traces.md describes it.
std::string FileOfChunk(const std::string& chunk, std::uint64_t events) {
  const std::string frame = Frame(chunk);
  std::string index;
  for (const std::uint64_t number : std::initializer_list<std::uint64_t>{
           /*processes=*/1, /*pid=*/1, /*command=*/0, events, /*unknown_frees=*/0, /*chunks=*/1, kHeaderBytes,
           frame.size(), /*command_cpu_us=*/0, /*cpu_us=*/0, /*resident_limit_bytes=*/0}) {
    index += Number(number);
  }
  return FileOf(frame, index);
}

}  // namespace
}  // namespace heaphammer::trace

// Mutations seldom survive decompression, so the input is also tried as the content of an index, and of a chunk.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace trace = heaphammer::trace;
  const std::string input(reinterpret_cast<const char*>(data), size);
  trace::Try(input);
  trace::Try(trace::FileOf(trace::Frame(input), input));
  // The index must give the right count of events, which the first reading finds.
  trace::Try(trace::FileOfChunk(input, trace::Try(trace::FileOfChunk(input, 1))));
  return 0;
}
