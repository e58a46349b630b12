#include "harness/check/driver/token.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/crc.hpp>

#include "allocators/platform/range.h"
#include "harness/check/model/codec.h"

namespace heaphammer::check {
namespace {

constexpr std::string_view kSourcePrefix = "s1.";
constexpr std::string_view kBinaryPrefix = "b1.";
constexpr std::size_t kChecksumChars = 4;

std::string Seal(std::string_view body) {
  boost::crc_16_type crc;
  crc.process_bytes(body.data(), body.size());
  return fmt::format("{}{:04x}", body, crc.checksum());
}

bool IsRegion(std::uint64_t bytes) { return bytes % kPageBytes == 0 && bytes <= kMaxRegionBytes + 4 * kPageBytes; }

bool IsLegal(const Op& op) {
  const bool needs_size = op.kind == Op::Kind::kAllocate || op.kind == Op::Kind::kFill || op.kind == Op::Kind::kChurn;
  return op.kind <= Op::Kind::kRecreate && op.thread < kMaxThreads && op.owner < kMaxThreads && op.bytes % 8 == 0 &&
         (op.bytes != 0 || !needs_size);
}

bool IsLegal(const SourceToken& token) {
  const Program& program = token.witness.program;
  const auto are_legal = [](const std::vector<Op>& ops) {
    return std::ranges::all_of(ops, [](const Op& op) { return IsLegal(op); });
  };
  const auto are_legs = [](const std::vector<Leg>& legs) {
    return std::ranges::all_of(legs, [](const Leg& leg) { return leg.thread < kMaxThreads && leg.count > 0; });
  };
  return token.fault < Fault::kUnmodelled && IsRegion(program.region_bytes) && are_legal(program.before) &&
         are_legal(program.concurrent) && are_legal(program.after) && are_legs(token.witness.schedule) &&
         are_legs(token.witness.cycle) &&
         (program.ending != Program::Ending::kDrain || IsLegal(Op{.bytes = program.drain_bytes}));
}

bool IsLegal(const BinaryCase& trial) {
  return trial.method <= BinaryCase::Method::kStress && IsLegal(Op{.bytes = trial.bytes}) &&
         IsRegion(trial.region_bytes);
}

template <class Token>
Token Parse(std::string_view text, std::string_view prefix, std::string_view kind) {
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

std::string ToToken(const SourceToken& token) { return Seal(std::string(kSourcePrefix) + Encode(token)); }

std::string ToToken(const BinaryCase& trial) { return Seal(std::string(kBinaryPrefix) + Encode(trial)); }

SourceToken ParseSourceToken(std::string_view text) {
  return Parse<SourceToken>(text, kSourcePrefix, "source files and built-in backends");
}

BinaryCase ParseBinaryToken(std::string_view text) { return Parse<BinaryCase>(text, kBinaryPrefix, "libraries"); }

}  // namespace heaphammer::check
