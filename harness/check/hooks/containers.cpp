// Stand-ins for the parts of libstdc++'s std::map, std::set and std::list that change nodes outside its headers.
#include <boost/intrusive/circular_list_algorithms.hpp>
#include <boost/intrusive/rbtree_algorithms.hpp>
#include <list>
#include <map>

#include "harness/check/hooks/hook.h"

namespace heaphammer::check {
namespace {

// NOLINTBEGIN(readability-identifier-naming): Boost.Intrusive fixes these names.

// Boost's trees have the same layout as libstdc++'s: the header's parent is the root, and its children are the ends.
struct TreeNodes {
  using node = std::_Rb_tree_node_base;
  using node_ptr = node*;
  using const_node_ptr = const node*;
  using color = std::_Rb_tree_color;

  static node* get_parent(const node* of) { return Get(&of->_M_parent); }
  static node* get_left(const node* of) { return Get(&of->_M_left); }
  static node* get_right(const node* of) { return Get(&of->_M_right); }
  static color get_color(const node* of) { return Get(&of->_M_color); }
  static void set_parent(node* of, node* to) { Put(&of->_M_parent, to); }
  static void set_left(node* of, node* to) { Put(&of->_M_left, to); }
  static void set_right(node* of, node* to) { Put(&of->_M_right, to); }
  static void set_color(node* of, color to) { Put(&of->_M_color, to); }
  static color black() { return std::_S_black; }
  static color red() { return std::_S_red; }
};

struct ListNodes {
  using node = std::__detail::_List_node_base;
  using node_ptr = node*;
  using const_node_ptr = const node*;

  static node* get_next(const node* of) { return Get(&of->_M_next); }
  static node* get_previous(const node* of) { return Get(&of->_M_prev); }
  static void set_next(node* of, node* to) { Put(&of->_M_next, to); }
  static void set_previous(node* of, node* to) { Put(&of->_M_prev, to); }
};

// NOLINTEND(readability-identifier-naming)

using Tree = boost::intrusive::rbtree_algorithms<TreeNodes>;
using List = boost::intrusive::circular_list_algorithms<ListNodes>;
using TreeNode = TreeNodes::node;
using ListNode = ListNodes::node;

}  // namespace

HEAPHAMMER_STAND_IN(_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_)
(bool is_left, TreeNode* node, TreeNode* parent, TreeNode* header) {
  Tree::insert_commit_data place;
  place.link_left = is_left;
  place.node = parent;
  Tree::insert_unique_commit(header, node, place);
}
HEAPHAMMER_STAND_IN(_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_)(TreeNode* node, TreeNode* header) {
  return Tree::erase(header, node);
}
HEAPHAMMER_STAND_IN(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base)(TreeNode* node) { return Tree::next_node(node); }
HEAPHAMMER_STAND_IN(_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base)(TreeNode* node) { return Tree::next_node(node); }
HEAPHAMMER_STAND_IN(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base)(TreeNode* node) { return Tree::prev_node(node); }
HEAPHAMMER_STAND_IN(_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base)(TreeNode* node) { return Tree::prev_node(node); }

HEAPHAMMER_STAND_IN(_ZNSt8__detail15_List_node_base7_M_hookEPS0_)(ListNode* node, ListNode* next) {
  List::link_before(next, node);
}
HEAPHAMMER_STAND_IN(_ZNSt8__detail15_List_node_base9_M_unhookEv)(ListNode* node) { List::unlink(node); }
HEAPHAMMER_STAND_IN(_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_)(ListNode* next, ListNode* first,
                                                                          ListNode* end) {
  List::transfer(next, first, end);
}
HEAPHAMMER_STAND_IN(_ZNSt8__detail15_List_node_base4swapERS0_S1_)(ListNode* a, ListNode* b) { List::swap_nodes(a, b); }
HEAPHAMMER_STAND_IN(_ZNSt8__detail15_List_node_base10_M_reverseEv)(ListNode* header) { List::reverse(header); }

}  // namespace heaphammer::check
