#pragma once

#include "workloads/programs/program.h"

namespace heaphammer::programs {

struct PayloadLeaf : Object {
  static constexpr Field<Array<std::uint32_t>, "array"> kArray{};
  static constexpr Field<Bytes, "text"> kText{};
  static constexpr Class kClass{"PayloadLeaf", kArray, kText};
};

struct PayloadBranch : Object {
  static constexpr Field<Object, "left"> kLeft{};
  static constexpr Field<Object, "right"> kRight{};
  static constexpr Class kClass{"PayloadBranch", kLeft, kRight};
};

struct SplayNode {
  static constexpr Field<std::uint64_t, "key"> kKey{};
  static constexpr Field<Object, "value"> kValue{};
  static constexpr Field<SplayNode, "left"> kLeft{};
  static constexpr Field<SplayNode, "right"> kRight{};
  static constexpr Class kClass{"SplayNode", kKey, kValue, kLeft, kRight};
};

// After Octane's splay. Inserts a node under a random key, and removes its predecessor. A node's payload is a complete
// binary tree, each of whose leaves has two arrays: 127 objects by default.
template <Memory M>
class Splay {
 public:
  static WorkloadInfo Info() {
    return {"splay",
            "insert a node with a large payload in a splay tree, and remove another",
            "promotion of nearly everything, an old tree that is rewired",
            300'000,
            {SizeParameter("nodes", "nodes in the tree", 8000), {"levels", "depth of each payload", 5, 0, 16}}};
  }

  Splay(M& memory, const Job& job, Random random) : m_(memory), random_(random), levels_(SizeIn(job, "levels")) {
    for (std::uint32_t left = SizeIn(job, "nodes"); left > 0; --left) InsertNew();
  }

  std::uint64_t Step() {
    const std::uint64_t key = InsertNew();
    Node below = Left(root_.get());
    while (below && Right(below)) below = Right(below);
    const Payload whole = Remove(below ? Key(below) : key);
    Payload part = whole;
    for (std::uint32_t level = 0; level < levels_; ++level) {
      const auto branch = m_.template Cast<PayloadBranch>(part);
      part = (key >> level & 1) != 0 ? m_.Get(branch, PayloadBranch::kLeft) : m_.Get(branch, PayloadBranch::kRight);
    }
    const auto leaf = m_.template Cast<PayloadLeaf>(part);
    const std::uint64_t read = m_.Get(m_.Get(leaf, PayloadLeaf::kText), kTagPrefix.size()) +
                               m_.Get(m_.Get(leaf, PayloadLeaf::kArray), key & 7);
    DropPayload(whole, levels_);
    return read;
  }

  void Finish() {
    while (M::kFrees && root_.get()) DropPayload(Remove(Key(root_.get())), levels_);
    m_.Drop(header_);
  }

 private:
  using Node = RefIn<M, SplayNode>;
  using Payload = RefIn<M, Object>;

  static constexpr std::string_view kTagPrefix = "String in leaf node for key ";
  static constexpr std::array<std::uint32_t, 10> kDigits = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

  std::uint64_t Key(Node node) { return m_.Get(node, SplayNode::kKey); }
  Node Left(Node node) { return m_.Get(node, SplayNode::kLeft); }
  Node Right(Node node) { return m_.Get(node, SplayNode::kRight); }
  void SetLeft(Node node, Node child) { m_.Set(node, SplayNode::kLeft, child); }
  void SetRight(Node node, Node child) { m_.Set(node, SplayNode::kRight, child); }

  Payload NewPayload(std::uint32_t depth) {
    if (depth == 0) {
      const auto leaf = m_.Root(m_.template New<PayloadLeaf>());
      const auto array = NewCopy<std::uint32_t>(m_, kDigits);
      m_.Set(leaf, PayloadLeaf::kArray, array);
      const auto text = NewCopy(m_, tag_);
      m_.Set(leaf, PayloadLeaf::kText, text);
      return leaf.get();
    }
    const auto branch = m_.Root(m_.template New<PayloadBranch>());
    const Payload left = NewPayload(depth - 1);
    m_.Set(branch, PayloadBranch::kLeft, left);
    const Payload right = NewPayload(depth - 1);
    m_.Set(branch, PayloadBranch::kRight, right);
    return branch.get();
  }

  void DropPayload(Payload payload, std::uint32_t depth) {
    if constexpr (M::kFrees) {
      if (depth == 0) {
        const auto leaf = m_.template Cast<PayloadLeaf>(payload);
        m_.Drop(m_.Get(leaf, PayloadLeaf::kArray));
        m_.Drop(m_.Get(leaf, PayloadLeaf::kText));
        return m_.Drop(leaf);
      }
      const auto branch = m_.template Cast<PayloadBranch>(payload);
      DropPayload(m_.Get(branch, PayloadBranch::kLeft), depth - 1);
      DropPayload(m_.Get(branch, PayloadBranch::kRight), depth - 1);
      m_.Drop(branch);
    }
  }

  // Leaves the new node at the root, and returns its key.
  std::uint64_t InsertNew() {
    std::uint64_t key = 0;
    do {
      key = random_.Next() >> 11;
      SplayTo(key);
    } while (root_.get() && Key(root_.get()) == key);
    tag_ = speller_.Spell(key);
    const auto payload = m_.Root(NewPayload(levels_));
    const Node node = m_.template New<SplayNode>();
    m_.Set(node, SplayNode::kKey, key);
    m_.Set(node, SplayNode::kValue, payload.get());
    const Node root = root_.get();
    if (root && key > Key(root)) {
      SetLeft(node, root);
      SetRight(node, Right(root));
      SetRight(root, {});
    } else if (root) {
      SetRight(node, root);
      SetLeft(node, Left(root));
      SetLeft(root, {});
    }
    root_ = node;
    return key;
  }

  // The key is in the tree. Drops its node, and returns the payload.
  Payload Remove(std::uint64_t key) {
    SplayTo(key);
    const Node removed = root_.get();
    if (Left(removed)) {
      root_ = Left(removed);
      SplayTo(key);
      SetRight(root_.get(), Right(removed));
    } else {
      root_ = Right(removed);
    }
    const Payload payload = m_.Get(removed, SplayNode::kValue);
    m_.Drop(removed);
    return payload;
  }

  // Sleator and Tarjan's top-down splay. The header's links are null between calls.
  void SplayTo(std::uint64_t key) {
    Node current = root_.get();
    if (!current) return;
    const Node header = header_.get();
    Node left = header;
    Node right = header;
    while (key != Key(current)) {
      if (key < Key(current)) {
        if (Left(current) && key < Key(Left(current))) current = RotateRight(current);
        if (!Left(current)) break;
        SetLeft(right, current);
        right = std::exchange(current, Left(current));
      } else {
        if (Right(current) && key > Key(Right(current))) current = RotateLeft(current);
        if (!Right(current)) break;
        SetRight(left, current);
        left = std::exchange(current, Right(current));
      }
    }
    SetRight(left, Left(current));
    SetLeft(right, Right(current));
    SetLeft(current, Right(header));
    SetRight(current, Left(header));
    SetLeft(header, {});
    SetRight(header, {});
    root_ = current;
  }

  Node RotateRight(Node node) {
    const Node child = Left(node);
    SetLeft(node, Right(child));
    SetRight(child, node);
    return child;
  }

  Node RotateLeft(Node node) {
    const Node child = Right(node);
    SetRight(node, Left(child));
    SetLeft(child, node);
    return child;
  }

  M& m_;
  Random random_;
  const std::uint32_t levels_;
  Speller speller_{kTagPrefix};
  std::span<const std::uint8_t> tag_;  // Of the node being made.
  RootIn<M, SplayNode> root_ = m_.Root(Node{});
  RootIn<M, SplayNode> header_ = m_.Root(m_.template New<SplayNode>());
};

}  // namespace heaphammer::programs
