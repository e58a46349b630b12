// For libFuzzer: any text is either refused with a message, or is a token that reads the same when it is written again.
#include <fmt/core.h>

#include <boost/crc.hpp>
#include <cstdlib>
#include <stdexcept>

#include "harness/check/driver/token.h"

namespace heaphammer::check {
namespace {

// Without the right prefix and checksum, hardly any input would reach the decoder.
std::string Sealed(const std::string& valid_token, const std::string& body) {
  const std::string text = valid_token.substr(0, valid_token.find('.') + 1) + body;
  boost::crc_16_type crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{}{:04x}", text, crc.checksum());
}

template <class Token>
void Try(Token (*parse)(std::string_view), const std::string& input) {
  for (const std::string& text : {input, Sealed(ToToken(Token()), input)}) {
    std::string written;
    try {
      written = ToToken(parse(text));
    } catch (const std::invalid_argument&) {
      continue;
    }
    if (ToToken(parse(written)) != written) std::abort();
  }
}

}  // namespace
}  // namespace heaphammer::check

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  heaphammer::check::Try(heaphammer::check::ParseSourceToken, input);
  heaphammer::check::Try(heaphammer::check::ParseBinaryToken, input);
  return 0;
}
