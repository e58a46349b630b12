#pragma once

#include <vector>

#include "workloads/programs/program.h"

namespace heaphammer::programs {

// Never changed once it is made.
struct VersionNode {
  static constexpr Field<std::uint32_t, "key"> kKey{};
  static constexpr Field<Array<std::uint32_t>, "row"> kRow{};
  static constexpr Field<VersionNode, "left"> kLeft{};
  static constexpr Field<VersionNode, "right"> kRight{};
  static constexpr Class kClass{"VersionNode", kKey, kRow, kLeft, kRight};
};

// A multi-version store on a persistent search tree, after Okasaki. An operation reads a row in a random one of the
// last `versions` snapshots, and writes another by copying the path to it. A node lives for about twice as long as its
// parent, so lifetimes span five orders of magnitude.
//
// A snapshot that expires has only one path that the next does not share, so malloc needs no reference counts.
template <Memory M>
class Snapshots {
 public:
  static WorkloadInfo Info() {
    return {"snapshots",
            "read a row in an old version of a persistent tree, and write one by copying its path",
            "immutable, shared nodes of every lifetime",
            500'000,
            {SizeParameter("rows", "rows in the tree", 200'000),
             SizeParameter("versions", "snapshots that are kept", 1000)}};
  }

  Snapshots(M& memory, const Job& job, Random random)
      : m_(memory), random_(random), rows_(SizeIn(job, "rows")), versions_(SizeIn(job, "versions")) {
    const Node first = Build(0, rows_);
    m_.Set(roots_, newest_, first);
  }

  std::uint64_t Step() {
    std::uint32_t total = 0;
    const Node snapshot = m_.Get(roots_, random_.Below(kept_));
    for (const std::uint32_t cell : m_.Elements(Find(snapshot, random_.Below(rows_)))) total += cell;

    const std::uint32_t key = random_.Below(rows_);
    const Node root = Put(m_.Get(roots_, newest_), key, total);
    replaced_[newest_] = key;
    newest_ = newest_ + 1 == versions_ ? 0 : newest_ + 1;
    if (kept_ < versions_) {
      ++kept_;
    } else {
      Expire(newest_);
    }
    m_.Set(roots_, newest_, root);
    return total;
  }

  void Finish() {
    if constexpr (M::kFrees) {
      for (std::uint32_t later = 1; later < kept_; ++later) Expire((newest_ + later) % kept_);
      DropTree(m_.Get(roots_, newest_));
      m_.Drop(roots_);
    }
  }

 private:
  using Node = RefIn<M, VersionNode>;
  using Row = RefIn<M, Array<std::uint32_t>>;

  std::uint32_t Key(Node node) { return m_.Get(node, VersionNode::kKey); }
  Row RowOf(Node node) { return m_.Get(node, VersionNode::kRow); }
  Node Left(Node node) { return m_.Get(node, VersionNode::kLeft); }
  Node Right(Node node) { return m_.Get(node, VersionNode::kRight); }
  Node Toward(Node node, std::uint32_t key) { return key < Key(node) ? Left(node) : Right(node); }

  Row NewRow(std::uint32_t first) {
    const Row row = NewArrayToFill<std::uint32_t>(m_, 2 + random_.Below(8));
    for (std::uint32_t& cell : m_.Elements(row)) cell = first++;
    return row;
  }

  Node Filled(Node node, std::uint32_t key, Row row, Node left, Node right) {
    m_.Set(node, VersionNode::kKey, key);
    m_.Set(node, VersionNode::kRow, row);
    m_.Set(node, VersionNode::kLeft, left);
    m_.Set(node, VersionNode::kRight, right);
    return node;
  }

  Node Build(std::uint32_t begin, std::uint32_t end) {
    if (begin == end) return {};
    const std::uint32_t key = (begin + end) / 2;
    const auto left = m_.Root(Build(begin, key));
    const auto right = m_.Root(Build(key + 1, end));
    const auto row = m_.Root(NewRow(key));
    const Node node = m_.template New<VersionNode>();
    return Filled(node, key, row.get(), left.get(), right.get());
  }

  Row Find(Node node, std::uint32_t key) {
    while (key != Key(node)) node = Toward(node, key);
    return RowOf(node);
  }

  Node Put(Node unrooted, std::uint32_t key, std::uint32_t first_cell) {
    const auto old = m_.Root(unrooted);
    const std::uint32_t here = Key(unrooted);
    if (key == here) {
      const auto row = m_.Root(NewRow(first_cell));
      const Node node = m_.template New<VersionNode>();
      return Filled(node, here, row.get(), Left(old.get()), Right(old.get()));
    }
    const auto child = m_.Root(Put(Toward(unrooted, key), key, first_cell));
    const Node node = m_.template New<VersionNode>();
    return Filled(node, here, RowOf(old.get()), key < here ? child.get() : Left(old.get()),
                  key < here ? Right(old.get()) : child.get());
  }

  // The snapshot is the oldest.
  void Expire(std::uint32_t slot) {
    if constexpr (M::kFrees) {
      const std::uint32_t key = replaced_[slot];
      Node node = m_.Get(roots_, slot);
      while (key != Key(node)) m_.Drop(std::exchange(node, Toward(node, key)));
      m_.Drop(RowOf(node));
      m_.Drop(node);
    }
  }

  void DropTree(Node node) {
    if (!node) return;
    DropTree(Left(node));
    DropTree(Right(node));
    m_.Drop(RowOf(node));
    m_.Drop(node);
  }

  M& m_;
  Random random_;
  const std::uint32_t rows_;
  const std::uint32_t versions_;
  std::uint32_t kept_ = 1;
  std::uint32_t newest_ = 0;
  // For each snapshot, the key that the next one replaced.
  std::vector<std::uint32_t> replaced_ = std::vector<std::uint32_t>(versions_);
  RootIn<M, Array<VersionNode>> roots_ = m_.Root(m_.template NewArray<VersionNode>(versions_));
};

}  // namespace heaphammer::programs
