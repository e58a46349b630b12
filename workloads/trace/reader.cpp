#include "workloads/trace/reader.h"

#include <fcntl.h>
#include <zstd.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace heaphammer::trace {
namespace {

// `name` without its @N. A file whose own name ends so is taken as it is.
std::string FileNameIn(const std::string& name) {
  const std::size_t at = name.find_last_not_of("0123456789");
  std::error_code ignored;
  const bool numbered = at != std::string::npos && name[at] == '@' && !std::filesystem::exists(name, ignored);
  return numbered ? name.substr(0, at) : name;
}

}  // namespace

Trace::Trace(const std::string& name) : file_(FileNameIn(name), O_RDONLY) {
  ReadIndex(FindIndex());
  const std::size_t at = file_.path().native().size();
  if (at == name.size()) {
    chosen_ = std::ranges::max_element(processes_, {}, &Process::events) - processes_.begin();
    return;
  }
  std::size_t number = 0;
  std::from_chars(name.data() + at + 1, name.data() + name.size(), number);
  if (number < 1 || number > processes_.size()) {
    Refuse("has no process " + name.substr(at) + "; use @1 to @" + std::to_string(processes_.size()));
  }
  chosen_ = number - 1;
}

Extent Trace::FindIndex() {
  if (!std::filesystem::is_regular_file(file_.path())) Refuse("is not a regular file");
  const std::uint64_t size = file_.Size();
  if (size == 0) Refuse("is empty");
  const auto magic_at = [&](std::uint64_t offset, std::string_view magic) {
    std::string found(std::min<std::uint64_t>(magic.size(), size - offset), '\0');
    file_.Read(offset, found.data(), found.size());
    return magic.starts_with(found);
  };
  if (!magic_at(0, kOpeningMagic)) Refuse("is not a heaphammer trace; `heaphammer record` makes one");
  if (size >= kHeaderBytes) file_.Read(kOpeningMagic.size(), &version_, sizeof version_);
  if (version_ > kVersion) {
    Refuse("has format " + std::to_string(version_) + ", and this release reads up to " + std::to_string(kVersion));
  }
  if (size < kHeaderBytes + kTrailerBytes || !magic_at(size - kClosingMagic.size(), kClosingMagic)) {
    Refuse("is truncated: it stops after " + std::to_string(size) + " bytes, without its index");
  }
  if (version_ == 0) Refuse("is damaged: it has no version");
  std::uint64_t offset = 0;
  file_.Read(size - kTrailerBytes, &offset, sizeof offset);
  return {offset, size - kTrailerBytes - offset};
}

void Trace::ReadIndex(Extent extent) {
  const std::string index = ReadFrame(extent);
  Cursor cursor(*this, index);
  for (std::uint64_t processes = cursor.Number(); processes > 0; --processes) {
    Process process = {cursor.Number(), std::string(cursor.Text()), cursor.Number(), cursor.Number()};
    for (std::uint64_t chunks = cursor.Number(); chunks > 0; --chunks) {
      process.chunks.push_back({cursor.Number(), cursor.Number()});
    }
    if (process.events == 0 || process.chunks.empty()) Refuse("is damaged: a process has no events");
    processes_.push_back(std::move(process));
  }
  if (processes_.empty()) Refuse("holds no process");
  if (version_ == 1) return;
  command_cpu_us_ = cursor.Number();
  for (Process& process : processes_) {
    process.cpu_us = cursor.Number();
    process.resident_limit_bytes = cursor.Number();
  }
}

std::string Trace::ReadFrame(Extent extent) const {
  const auto refuse = [&](const std::string& why) {
    Refuse("is damaged at byte " + std::to_string(extent.offset) + ": " + why);
  };
  const std::uint64_t size = file_.Size();
  if (extent.offset > size || extent.bytes > size - extent.offset) refuse("that is outside the file");
  if (extent.bytes > ZSTD_compressBound(kLargestFrameBytes)) refuse("the frame is too long");
  std::string frame(extent.bytes, '\0');
  file_.Read(extent.offset, frame.data(), frame.size());
  const std::uint64_t bytes = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (bytes > kLargestFrameBytes) refuse("no frame starts there");  // The library's error values are larger too.
  std::string content(bytes, '\0');
  const std::size_t result = ZSTD_decompress(content.data(), content.size(), frame.data(), frame.size());
  if (ZSTD_isError(result) != 0) refuse(ZSTD_getErrorName(result));
  return content;
}

void Trace::Refuse(const std::string& why) const { throw std::invalid_argument(file_.path().string() + " " + why); }

inline std::uint64_t Trace::Cursor::Number() {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  trace_->Refuse("is damaged: a number has no end");
}

std::string_view Trace::Cursor::Text() {
  const std::uint64_t bytes = Number();
  if (bytes > rest_.size()) trace_->Refuse("is damaged: a text has no end");
  const std::string_view text = rest_.substr(0, bytes);
  rest_.remove_prefix(bytes);
  return text;
}

bool EventReader::Next(Event& event) {
  std::uint64_t value = 0;
  do {
    if (cursor_.empty() && !NextChunk()) return false;
    const std::uint64_t number = cursor_.Number();
    value = number >> kEventKindBits;
    event = {.kind = static_cast<EventKind>(number & ((1U << kEventKindBits) - 1)), .thread = thread_};
    if (event.kind == EventKind::kSwitchThread) {
      if (value > threads_) trace_.Refuse("is damaged: a thread's number is out of turn");
      thread_ = static_cast<std::uint32_t>(value);
    }
  } while (event.kind == EventKind::kSwitchThread);
  threads_ = std::max(threads_, thread_ + 1);

  switch (event.kind) {
    case EventKind::kAllocateAligned:
      event.alignment = std::uint64_t{1} << std::min<std::uint64_t>(cursor_.Number(), 63);
      [[fallthrough]];
    case EventKind::kAllocate:
    case EventKind::kAllocateZeroed:
      event.slot = NewSlot();
      event.bytes = value;
      break;
    case EventKind::kReallocate:
      event.slot = LiveSlot(value);
      event.bytes = cursor_.Number();
      break;
    case EventKind::kFree:
      event.slot = LiveSlot(value);
      live_[event.slot] = 0;
      slots_.Return(event.slot);
      break;
    case EventKind::kEndThread:
      return true;
    default:
      trace_.Refuse("is damaged: an event is of no known kind");
  }
  if (std::max(event.bytes, event.alignment) > kLargestBlockBytes) trace_.Refuse("is damaged: a block is too large");
  ++events_;
  return true;
}

bool EventReader::NextChunk() {
  const Process& process = trace_.process();
  if (next_chunk_ == process.chunks.size()) {
    if (events_ != process.events) trace_.Refuse("is damaged: its index and its chunks disagree on the events");
    return false;
  }
  chunk_ = trace_.ReadFrame(process.chunks[next_chunk_++]);
  cursor_ = {trace_, chunk_};
  return true;
}

inline std::uint32_t EventReader::NewSlot() {
  const std::uint32_t slot = slots_.Take();
  if (slot == live_.size()) live_.emplace_back();
  live_[slot] = 1;
  return slot;
}

inline std::uint32_t EventReader::LiveSlot(std::uint64_t step) {
  const std::uint64_t slot = last_slot_ + (step >> 1 ^ -(step & 1));
  if (slot >= live_.size() || live_[slot] == 0) trace_.Refuse("is damaged: it frees a block that is not live");
  return last_slot_ = static_cast<std::uint32_t>(slot);
}

}  // namespace heaphammer::trace
