#include "workloads/trace/writer.h"

#include <bit>
#include <stdexcept>
#include <utility>

namespace heaphammer::trace {
namespace {

constexpr std::size_t kChunkBytes = 256 * kKiB;
constexpr int kCompressionLevel = 1;  // The writer must keep up with the program.

void PutNumber(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

std::string FixedWord(std::uint64_t word) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

}  // namespace

TraceWriter::TraceWriter(const File& file) : file_(file) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
  Append(kOpeningMagic);
  Append(FixedWord(kVersion));
}

void TraceWriter::Finish(std::uint64_t command_cpu_us) {
  std::erase_if(processes_, [](const Process& process) { return process.events == 0; });
  std::string index;
  PutNumber(index, processes_.size());
  for (const Process& process : processes_) {
    PutNumber(index, process.pid);
    PutNumber(index, process.command.size());
    index += process.command;
    PutNumber(index, process.events);
    PutNumber(index, process.unknown_frees);
    PutNumber(index, process.chunks.size());
    for (const Extent& chunk : process.chunks) {
      PutNumber(index, chunk.offset);
      PutNumber(index, chunk.bytes);
    }
  }
  PutNumber(index, command_cpu_us);
  for (const Process& process : processes_) {
    PutNumber(index, process.cpu_us);
    PutNumber(index, process.resident_limit_bytes);
  }
  Append(FixedWord(AppendFrame(index).offset));
  Append(kClosingMagic);
}

void TraceWriter::Append(std::string_view bytes) {
  file_.Write(end_, bytes.data(), bytes.size());
  end_ += bytes.size();
}

Extent TraceWriter::AppendFrame(std::string_view content) {
  if (content.size() > kLargestFrameBytes) throw std::invalid_argument("too many processes for one trace");
  frame_.resize(ZSTD_compressBound(content.size()));
  const std::size_t bytes =
      ZSTD_compress2(compressor_.get(), frame_.data(), frame_.size(), content.data(), content.size());
  if (ZSTD_isError(bytes) != 0) throw std::runtime_error(ZSTD_getErrorName(bytes));
  const Extent extent = {end_, bytes};
  Append({frame_.data(), bytes});
  return extent;
}

ProcessWriter::ProcessWriter(TraceWriter& trace, std::uint64_t pid)
    : trace_(trace), place_(trace.processes_.size()), process_{.pid = pid} {
  trace.processes_.emplace_back();
}

std::uint32_t ProcessWriter::Allocate(std::uint32_t thread, std::uint64_t bytes) {
  Begin(thread, EventKind::kAllocate, bytes);
  return slots_.Take();
}

std::uint32_t ProcessWriter::AllocateZeroed(std::uint32_t thread, std::uint64_t bytes) {
  Begin(thread, EventKind::kAllocateZeroed, bytes);
  return slots_.Take();
}

std::uint32_t ProcessWriter::AllocateAligned(std::uint32_t thread, std::uint64_t bytes, std::uint64_t alignment) {
  Begin(thread, EventKind::kAllocateAligned, bytes);
  PutNumber(chunk_, std::countr_zero(alignment));
  return slots_.Take();
}

void ProcessWriter::Free(std::uint32_t thread, std::uint32_t slot) {
  Begin(thread, EventKind::kFree, StepTo(slot));
  slots_.Return(slot);
}

void ProcessWriter::Reallocate(std::uint32_t thread, std::uint32_t slot, std::uint64_t bytes) {
  Begin(thread, EventKind::kReallocate, StepTo(slot));
  PutNumber(chunk_, bytes);
}

void ProcessWriter::EndThread(std::uint32_t thread) { Begin(thread, EventKind::kEndThread, 0); }

void ProcessWriter::Finish() {
  if (!chunk_.empty()) Flush();
  trace_.processes_[place_] = std::move(process_);
}

inline void ProcessWriter::Begin(std::uint32_t thread, EventKind kind, std::uint64_t value) {
  const auto put = [&](EventKind tag, std::uint64_t number) {
    PutNumber(chunk_, number << kEventKindBits | static_cast<std::uint64_t>(tag));
  };
  if (chunk_.size() >= kChunkBytes) Flush();
  if (std::exchange(thread_, thread) != thread) put(EventKind::kSwitchThread, thread);
  put(kind, value);
  if (kind != EventKind::kEndThread) ++process_.events;
}

// The distance from the slot named last, with its sign in the lowest bit.
std::uint64_t ProcessWriter::StepTo(std::uint32_t slot) {
  const std::int64_t step = std::int64_t{slot} - std::exchange(last_slot_, slot);
  return static_cast<std::uint64_t>(step << 1 ^ step >> 63);
}

void ProcessWriter::Flush() {
  process_.chunks.push_back(trace_.AppendFrame(chunk_));
  chunk_.clear();
}

}  // namespace heaphammer::trace
