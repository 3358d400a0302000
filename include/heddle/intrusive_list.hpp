#pragma once

#include <heddle/detail/compiler.hpp>

namespace heddle {

/// The links that put an object on an `intrusive_list`. `Tag` tells apart several lists of one object.
/// A copy starts unlinked.
template <class Tag>
struct list_node {
  list_node* next = nullptr;
  list_node* prev = nullptr;

  list_node() = default;
  list_node(const list_node& /*other*/) noexcept {}
  list_node& operator=(const list_node&) = delete;
  ~list_node() = default;

  [[nodiscard]] bool linked() const noexcept { return prev != nullptr; }

  /// Leaves the list that this is on.
  void unlink() noexcept {
    prev->next = next;
    next->prev = prev;
    prev = nullptr;
  }
};

/// A first-in, first-out list of objects that derive from `list_node<Tag>`. It never allocates and owns nothing.
template <class T, class Tag = T>
class intrusive_list {
  using node = list_node<Tag>;

 public:
  intrusive_list() noexcept { ends_.next = ends_.prev = &ends_; }
  intrusive_list(const intrusive_list&) = delete;
  intrusive_list& operator=(const intrusive_list&) = delete;
  ~intrusive_list() = default;

  [[nodiscard]] bool empty() const noexcept { return ends_.next == &ends_; }

  /// The first item, or null.
  [[nodiscard]] T* first() const noexcept { return item(ends_.next); }

  /// The item that follows `current`, or null.
  [[nodiscard]] T* after(const node& current) const noexcept { return item(current.next); }

  void push_back(node& added) noexcept {
    node* last = ends_.prev;
    added.prev = last;
    added.next = &ends_;
    last->next = &added;
    ends_.prev = &added;
  }

  /// Unlinks and gives the first item, or null.
  T* pop_front() noexcept {
    if (empty()) return nullptr;
    node* taken = ends_.next;
    taken->unlink();
    return static_cast<T*>(taken);
  }

  /// Moves every item of `other` to the back of this list.
  void splice_back(intrusive_list& other) noexcept {
    if (other.empty()) return;
    other.ends_.next->prev = ends_.prev;
    ends_.prev->next = other.ends_.next;
    other.ends_.prev->next = &ends_;
    ends_.prev = other.ends_.prev;
    other.ends_.next = other.ends_.prev = &other.ends_;
  }

 private:
  [[nodiscard]] T* item(node* at) const noexcept { return at == &ends_ ? nullptr : static_cast<T*>(at); }

  node ends_;
};

}  // namespace heddle
