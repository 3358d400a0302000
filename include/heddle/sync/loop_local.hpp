#pragma once

#include <heddle/environment.hpp>

#include <atomic>
#include <concepts>
#include <functional>
#include <memory>
#include <utility>

namespace heddle {

namespace detail {

/// One object for each loop, without their type. Entries are only ever added, so finding one takes no lock.
class loop_table {
 public:
  loop_table() = default;
  loop_table(const loop_table&) = delete;
  loop_table& operator=(const loop_table&) = delete;
  ~loop_table();

  /// The current loop's object, or null. Throws `std::logic_error` unless the caller is a task on a loop.
  [[nodiscard]] void* find() const;

  /// Makes `object` the current loop's.
  void* add(std::shared_ptr<void> object);

 private:
  struct entry;

  std::atomic<entry*> newest_{nullptr};
};

}  // namespace detail

/// One `T` for each event loop, such as a cache or a connection that then needs no lock.
/// Each is made on its loop at first use. All are destroyed with this object, which must outlive their users.
template <class T>
class loop_local {
 public:
  /// Each loop's value is `T()`.
  loop_local()
    requires std::default_initializable<T>
      : loop_local([] { return T(); }) {}

  /// Each loop's value is `make()`, which several loops may call at once. If it throws, the next use tries again.
  explicit loop_local(std::function<T()> make) : make_(std::move(make)) {}

  /// The value of the loop that the caller runs on. Anywhere else, a pool included, it throws `std::logic_error`.
  [[nodiscard]] T& get() {
    void* found = values_.find();
    return static_cast<made*>(found != nullptr ? found : values_.add(std::make_shared<made>(make_)))->value;
  }
  T& operator*() { return get(); }
  T* operator->() { return std::addressof(get()); }

 private:
  // Builds the value in place, so that it need not be movable.
  struct made {
    explicit made(const std::function<T()>& make) : value(make()) {}
    T value;
  };

  std::function<T()> make_;
  detail::loop_table values_;
};

}  // namespace heddle
