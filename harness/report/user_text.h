// Names and messages are bytes in no known encoding. A terminal, a page and a spreadsheet must get text.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace heaphammer {

// Valid UTF-8, in which a byte that was not is read as Latin-1. Controls but tab and newline become spaces.
std::string Printable(std::string_view bytes);

// Printable, for the content of an element of HTML or SVG.
std::string Escaped(std::string_view bytes);

// How wide it is in a terminal, once printable.
std::size_t Columns(std::string_view bytes);

// Printable, without its middle if it is wider than `columns`: paths differ at their ends.
std::string Shortened(std::string_view bytes, std::size_t columns);

// Printable, in pieces of at most `columns` each, which end after a space or a slash where they can.
std::vector<std::string> Pieces(std::string_view bytes, std::size_t columns);

}  // namespace heaphammer
