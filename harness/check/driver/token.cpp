#include "harness/check/driver/token.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/crc.hpp>

#include "allocators/platform/range.h"
#include "harness/check/model/codec.h"

namespace heaphammer::check {
namespace {

constexpr std::string_view kSourcePrefix = "s2.";
constexpr std::string_view kBinaryPrefix = "b2.";
constexpr std::size_t kChecksumChars = 4;

std::string Seal(std::string_view body) {
  boost::crc_16_type crc;
  crc.process_bytes(body.data(), body.size());
  return fmt::format("{}{:04x}", body, crc.checksum());
}

bool IsRegion(std::uint64_t bytes) { return bytes % kPageBytes == 0 && bytes <= kMaxRegionBytes + 4 * kPageBytes; }

bool IsLegal(const Op& op) {
  const bool needs_size = op.kind == Op::Kind::kAllocate || op.kind == Op::Kind::kFill || op.kind == Op::Kind::kChurn;
  return op.kind <= Op::Kind::kFork && op.thread < kClientThreads && op.owner < kClientThreads &&
         (op.bytes != 0 || !needs_size);
}

bool IsLegal(const Segment& segment) {
  return segment.thread < kThreads && segment.count > 0 && segment.choice < kChoices;
}

bool IsLegal(const SourceToken& token) {
  const Program& program = token.witness.program;
  const auto are_legal = [](const auto& list) {
    return std::ranges::all_of(list, [](const auto& element) { return IsLegal(element); });
  };
  return token.fault < Fault::kUnmodelled && IsRegion(program.region_bytes) && are_legal(program.before) &&
         are_legal(program.concurrent) && are_legal(program.after) && are_legal(token.witness.schedule) &&
         are_legal(token.witness.cycle) &&
         (program.ending != Program::Ending::kDrain || IsLegal(Op{.bytes = program.drain_bytes}));
}

bool IsLegal(const BinaryCase& trial) {
  return trial.method <= BinaryCase::Method::kStress && trial.bytes != 0 && trial.bytes % kWordBytes == 0 &&
         IsRegion(trial.region_bytes);
}

template <class Token>
Token Parse(std::string_view text, std::string_view prefix, std::string_view kind) {
  if (text.size() > prefix.size() && text[0] == prefix[0] && text[2] == '.' && text[1] != prefix[1]) {
    throw std::invalid_argument(
        "--replay: the token is from another release of heaphammer. Check again without --replay");
  }
  try {
    if (!text.starts_with(prefix)) throw std::invalid_argument(fmt::format("those for {} begin with {}", kind, prefix));
    const std::string_view body = text.substr(0, std::max(prefix.size(), Excess(text.size(), kChecksumChars)));
    if (Seal(body) != text) throw std::invalid_argument("it is cut short or mistyped");
    const auto token = Decode<Token>(body.substr(prefix.size()));
    if (!IsLegal(token)) throw std::invalid_argument("it describes no legal use");
    return token;
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("--replay: not a token that check printed: {}", error.what()));
  }
}

}  // namespace

bool FitsPlugin(const SourceToken& token) {
  const Program& program = token.witness.program;
  const auto are_words = [](const std::vector<Op>& ops) {
    return std::ranges::all_of(ops, [](const Op& op) { return op.bytes % kWordBytes == 0; });
  };
  return are_words(program.before) && are_words(program.concurrent) && are_words(program.after) &&
         program.drain_bytes % kWordBytes == 0;
}

std::string ToToken(const SourceToken& token) { return Seal(std::string(kSourcePrefix) + Encode(token)); }

std::string ToToken(const BinaryCase& trial) { return Seal(std::string(kBinaryPrefix) + Encode(trial)); }

SourceToken ParseSourceToken(std::string_view text) {
  return Parse<SourceToken>(text, kSourcePrefix, "source files and built-in backends");
}

BinaryCase ParseBinaryToken(std::string_view text) { return Parse<BinaryCase>(text, kBinaryPrefix, "libraries"); }

}  // namespace heaphammer::check
