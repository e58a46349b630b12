// Just enough of an HPROF reader for the tests. scripts/check-hprof uses one that is not ours.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

namespace heaphammer {

class ParsedHprof {
 public:
  using Id = std::uint64_t;

  struct Thing {
    std::string type;                    // "class" for a class.
    std::map<std::string, Id> fields{};  // The bits of each; of a class, the statics and "<loader>".
    std::vector<Id> elements{};          // Of a byte[], only the last.
  };

  explicit ParsedHprof(const std::filesystem::path& path) {
    std::ostringstream whole;
    whole << std::ifstream(path).rdbuf();
    bytes_ = whole.str();
    EXPECT_STREQ(bytes_.c_str(), "JAVA PROFILE 1.0.2");
    at_ = 19;
    EXPECT_EQ(Read(4), 8);
    Read(8);
    while (ReadRecord()) {
    }
    EXPECT_EQ(at_, bytes_.size());
  }

  std::vector<const Thing*> Instances(const std::string& type) const {
    std::vector<const Thing*> found;
    for (const auto& [id, thing] : things) {
      if (thing.type == type) found.push_back(&thing);
    }
    return found;
  }

  std::map<Id, Thing> things;
  std::map<std::string, Id> classes;
  std::map<int, std::set<Id>> roots;  // By tag.

 private:
  struct Type {
    std::string name;
    Id super = 0;
    std::vector<std::pair<std::string, std::size_t>> fields{};
  };

  static std::size_t WidthOf(Id code) { return code == 2 ? 8 : std::size_t{1} << code % 4; }

  Id Read(std::size_t width) {
    Id value = 0;
    while (width-- > 0) value = value << 8 | static_cast<unsigned char>(bytes_.at(at_++));
    return value;
  }

  bool ReadRecord() {
    const Id tag = Read(1);
    Read(4);
    const std::size_t length = Read(4);
    const std::size_t end = at_ + length;
    if (tag == 0x01) {
      const Id id = Read(8);
      names_[id] = bytes_.substr(at_, end - at_);
    } else if (tag == 0x02) {
      Read(4);
      const Id id = Read(8);
      Read(4);
      classes[types_[id].name = names_.at(Read(8))] = id;
    } else if (tag == 0x1c) {
      while (at_ < end) ReadSubRecord();
      EXPECT_EQ(at_, end);
    }
    at_ = end;
    return tag != 0x2c;
  }

  void ReadSubRecord() {
    const auto tag = static_cast<int>(Read(1));
    const Id id = Read(8);
    if (tag < 0x20) {
      roots[tag].insert(id);
      at_ += tag == 0x05 || tag == 0x07 ? 0 : 8;
      return;
    }
    Read(4);
    EXPECT_FALSE(things.contains(id));
    things[id] = tag == 0x20 ? ReadClass(types_.at(id)) : tag == 0x21 ? ReadInstance() : ReadArray(tag == 0x23);
  }

  Thing ReadClass(Type& type) {
    type.super = Read(8);
    Thing thing = {"class", {{"<loader>", Read(8)}}};
    at_ += 4 * 8 + 4 + 2;
    for (Id count = Read(2); count > 0; --count) {
      Id& value = thing.fields[names_.at(Read(8))];
      value = Read(WidthOf(Read(1)));
    }
    for (Id count = Read(2); count > 0; --count) type.fields.push_back({names_.at(Read(8)), WidthOf(Read(1))});
    return thing;
  }

  Thing ReadInstance() {
    Id type = Read(8);
    Thing thing = {types_.at(type).name};
    const std::size_t length = Read(4);
    const std::size_t end = at_ + length;
    for (; type != 0; type = types_.at(type).super) {
      for (const auto& [name, width] : types_.at(type).fields) thing.fields[name] = Read(width);
    }
    EXPECT_EQ(at_, end);
    return thing;
  }

  Thing ReadArray(bool primitive) {
    Id length = Read(4);
    const Id type = Read(primitive ? 1 : 8);
    Thing thing = {primitive ? std::string("[") + "ZCFDBSIJ"[type - 4] : types_.at(type).name};
    if (thing.type == "[B" && length > 0) at_ += std::exchange(length, 1) - 1;
    while (length-- > 0) thing.elements.push_back(Read(primitive ? WidthOf(type) : 8));
    return thing;
  }

  std::string bytes_;
  std::size_t at_ = 0;
  std::map<Id, std::string> names_;
  std::map<Id, Type> types_;
};

}  // namespace heaphammer
