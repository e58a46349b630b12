#pragma once

#include "workloads/programs/program.h"

namespace heaphammer::programs {

struct Text {
  static constexpr Field<std::uint32_t, "hash"> kHash{};
  static constexpr Field<Bytes, "bytes"> kBytes{};
  static constexpr Class kClass{"Text", kHash, kBytes};
};

struct Box {
  static constexpr Field<std::uint64_t, "value"> kValue{};
  static constexpr Class kClass{"Box", kValue};
};

struct MapEntry {
  static constexpr Field<std::uint32_t, "hash"> kHash{};
  static constexpr Field<Text, "key"> kKey{};
  static constexpr Field<Box, "value"> kValue{};
  static constexpr Field<MapEntry, "next"> kNext{};
  static constexpr Class kClass{"MapEntry", kHash, kKey, kValue, kNext};
};

// A chained hash map from strings to boxed numbers. It starts again from 16 buckets every `epoch` operations, so its
// growth is timed too.
template <Memory M>
class HashMap {
 public:
  static WorkloadInfo Info() {
    return {"hashmap",
            "make a string key, and insert, replace or remove it in a chained hash map",
            "old objects that point to young ones, a table that regrows",
            4'000'000,
            {SizeParameter("keys", "different keys, of which up to two thirds are in the map", 600'000),
             SizeParameter("epoch", "operations after which the map starts again", 2'000'000)}};
  }

  HashMap(M& memory, const Job& job, Random random)
      : m_(memory), random_(random), keys_(SizeIn(job, "keys")), epoch_(SizeIn(job, "epoch")) {}

  std::uint64_t Step() {
    if (count_++ == next_epoch_) StartEpoch();
    const auto spelt = speller_.Spell(random_.Below(keys_));
    const std::uint32_t hash = HashText(spelt);
    const bool removes = (random_.Next() & 1) != 0;
    const auto key = NewText(spelt, hash);

    const std::uint32_t bucket = hash & (m_.Length(table_) - 1);
    Entry previous{};
    Entry entry = m_.Get(table_, bucket);
    while (entry && !(m_.Get(entry, MapEntry::kHash) == hash && Equal(m_.Get(entry, MapEntry::kKey), key))) {
      previous = entry;
      entry = m_.Get(entry, MapEntry::kNext);
    }
    if (!entry) {
      Insert(bucket, key);
      return 0;
    }
    DropText(key);
    const std::uint64_t value = m_.Get(m_.Get(entry, MapEntry::kValue), Box::kValue);
    removes ? Remove(bucket, previous, entry) : Replace(entry);
    return value;
  }

  void Finish() {
    if (!M::kFrees || !table_.get()) return;
    for (std::uint32_t bucket = 0, buckets = m_.Length(table_); bucket < buckets; ++bucket) {
      for (Entry entry = m_.Get(table_, bucket); entry;)
        DropEntry(std::exchange(entry, m_.Get(entry, MapEntry::kNext)));
    }
    m_.Drop(table_);
  }

 private:
  using Entry = RefIn<M, MapEntry>;

  [[gnu::noinline]] void StartEpoch() {
    Finish();
    table_ = m_.template NewArray<MapEntry>(16);
    size_ = 0;
    next_epoch_ += epoch_;
  }

  RefIn<M, Text> NewText(std::span<const std::uint8_t> spelt, std::uint32_t hash) {
    const auto text = m_.Root(m_.template New<Text>());
    m_.Set(text, Text::kHash, hash);
    const auto bytes = NewCopy(m_, spelt);
    m_.Set(text, Text::kBytes, bytes);
    return text.get();
  }

  RefIn<M, Box> NewBox() {
    const auto box = m_.template New<Box>();
    m_.Set(box, Box::kValue, count_);
    return box;
  }

  bool Equal(RefIn<M, Text> a, RefIn<M, Text> b) {
    return std::ranges::equal(m_.Elements(m_.Get(a, Text::kBytes)), m_.Elements(m_.Get(b, Text::kBytes)));
  }

  void Insert(std::uint32_t bucket, RefIn<M, Text> unrooted) {
    const auto key = m_.Root(unrooted);
    const auto box = m_.Root(NewBox());
    const auto entry = m_.template New<MapEntry>();
    m_.Set(entry, MapEntry::kHash, m_.Get(key, Text::kHash));
    m_.Set(entry, MapEntry::kKey, key.get());
    m_.Set(entry, MapEntry::kValue, box.get());
    m_.Set(entry, MapEntry::kNext, m_.Get(table_, bucket));
    m_.Set(table_, bucket, entry);
    if (++size_ > m_.Length(table_) / 4 * 3) Grow();
  }

  void Replace(Entry unrooted) {
    const auto entry = m_.Root(unrooted);
    const auto box = NewBox();
    m_.Drop(m_.Get(entry, MapEntry::kValue));
    m_.Set(entry, MapEntry::kValue, box);
  }

  void Remove(std::uint32_t bucket, Entry previous, Entry entry) {
    const Entry next = m_.Get(entry, MapEntry::kNext);
    previous ? m_.Set(previous, MapEntry::kNext, next) : m_.Set(table_, bucket, next);
    DropEntry(entry);
    --size_;
  }

  [[gnu::noinline]] void Grow() {
    const std::uint32_t buckets = m_.Length(table_);
    const auto grown = m_.Root(m_.template NewArray<MapEntry>(2 * buckets));
    for (std::uint32_t from = 0; from < buckets; ++from) {
      for (Entry entry = m_.Get(table_, from); entry;) {
        const Entry next = m_.Get(entry, MapEntry::kNext);
        const std::uint32_t to = m_.Get(entry, MapEntry::kHash) & (2 * buckets - 1);
        m_.Set(entry, MapEntry::kNext, m_.Get(grown, to));
        m_.Set(grown, to, entry);
        entry = next;
      }
      m_.Poll();
    }
    m_.Drop(table_);
    table_ = grown.get();
  }

  void DropText(RefIn<M, Text> text) {
    if constexpr (M::kFrees) {
      m_.Drop(m_.Get(text, Text::kBytes));
      m_.Drop(text);
    }
  }

  void DropEntry(Entry entry) {
    DropText(m_.Get(entry, MapEntry::kKey));
    m_.Drop(m_.Get(entry, MapEntry::kValue));
    m_.Drop(entry);
  }

  M& m_;
  Random random_;
  const std::uint32_t keys_;
  const std::uint32_t epoch_;
  Speller speller_{"customer:id:"};
  RootIn<M, Array<MapEntry>> table_ = m_.Root(RefIn<M, Array<MapEntry>>{});
  std::uint32_t size_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t next_epoch_ = 0;
};

}  // namespace heaphammer::programs
