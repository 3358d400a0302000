#pragma once

#include <heddle/clock.hpp>
#include <heddle/frame_pool.hpp>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace heddle {

class dispatcher;
class environment;

/// A kind of dispatcher, which the runtime resolves to one of its own. That is how a test swaps them.
enum class role : std::uint8_t { loop = 1, cpu, blocking };

/// The event loop that the work is on, or came from.
inline constexpr role loop = role::loop;
/// The pool for computing, with a thread for each CPU.
inline constexpr role cpu = role::cpu;
/// The pool for calls that block, which grows on demand.
inline constexpr role blocking = role::blocking;

/// What all context keys have, whatever their type. A key is known by its address.
class any_context_key {
 public:
  /// Appends a value of the key's type to `out`, as text.
  using formatter = void (*)(std::string& out, const void* value);
  /// Gives the name that a value of the key's type gives to the tasks that have it, or an empty one.
  using namer = std::string_view (*)(const void* value) noexcept;

  any_context_key(const any_context_key&) = delete;
  any_context_key& operator=(const any_context_key&) = delete;

  [[nodiscard]] constexpr std::string_view name() const noexcept { return name_; }

  /// Null unless the key's values are meant to be shown in logs.
  [[nodiscard]] constexpr formatter format() const noexcept { return format_; }

  /// Null unless the key's values name tasks.
  [[nodiscard]] constexpr namer names_tasks() const noexcept { return names_tasks_; }

 protected:
  constexpr any_context_key(std::string_view name, formatter shown_by, namer naming = nullptr) noexcept
      : name_(name), format_(shown_by), names_tasks_(naming) {}
  ~any_context_key() = default;

 private:
  std::string_view name_;
  formatter format_;
  namer names_tasks_;
};

namespace detail {

/// An immutable tree of values: a leaf, or a join in which `newer` hides `older`.
struct context_node : pooled_object {
  context_node() = default;
  context_node(const context_node&) = delete;
  context_node& operator=(const context_node&) = delete;
  virtual ~context_node() = default;

  mutable std::atomic<std::uint32_t> references{1};
  const any_context_key* key = nullptr;  ///< Null in a join.
  const void* value = nullptr;
};

template <class T>
struct context_leaf final : context_node {
  context_leaf(const any_context_key& of, T&& held) : stored(std::move(held)) {
    key = &of;
    value = &stored;
  }
  T stored;
};

void release(const context_node* node) noexcept;

/// The context in force. It lives in the job or block that set it, which outlives all that inherit it, so inheriting
/// copies one pointer and counts no reference.
struct ambient {
  dispatcher* where = nullptr;
  dispatcher* home = nullptr;  ///< The loop that the work last ran on, if any.
  environment* runtime = nullptr;
  time_point deadline = never;
  const context_node* values = nullptr;
  const ambient* outer = nullptr;  ///< Holds the values that `values` is laid over.
};

[[nodiscard]] const void* find_value(const ambient* in, const any_context_key& key) noexcept;
[[nodiscard]] std::string_view name_in(const ambient* in) noexcept;
[[nodiscard]] const ambient* current_ambient() noexcept;

}  // namespace detail

/// An immutable set of changes to what a job inherits: a dispatcher, a name, and typed values. Copies are cheap.
/// Combine them with `+`, where the right side wins: `heddle::cpu + heddle::named("resize") + user("ada")`.
class context {
 public:
  context() = default;
  // NOLINTBEGIN(google-explicit-constructor): a dispatcher stands wherever a context may.
  context(role kind) noexcept : role_(kind) {}
  context(dispatcher& where) noexcept : where_(&where) {}
  // NOLINTEND(google-explicit-constructor)
  context(const context& other) noexcept : where_(other.where_), values_(other.values_), role_(other.role_) {
    if (values_ != nullptr) values_->references.fetch_add(1, std::memory_order_relaxed);
  }
  context(context&& other) noexcept
      : where_(other.where_), values_(std::exchange(other.values_, nullptr)), role_(other.role_) {}
  context& operator=(context other) noexcept {
    where_ = other.where_;
    role_ = other.role_;
    std::swap(values_, other.values_);
    return *this;
  }
  ~context() {
    if (values_ != nullptr) detail::release(values_);
  }

  /// This context's values alone, without its dispatcher.
  [[nodiscard]] context values() const noexcept;

  /// Whether it names a dispatcher, directly or by role.
  [[nodiscard]] bool has_dispatcher() const noexcept { return where_ != nullptr || role_ != role{}; }

  /// The core's side: what is in force once this is laid over `base`. The result borrows from both.
  [[nodiscard]] detail::ambient over(const detail::ambient& base) const;

 private:
  template <class T>
  friend class context_key;
  friend context operator+(context older, context newer);
  friend context current_context();

  explicit context(const detail::context_node* adopted) noexcept : values_(adopted) {}

  dispatcher* where_ = nullptr;
  const detail::context_node* values_ = nullptr;
  role role_{};
};

[[nodiscard]] context operator+(context older, context newer);

/// Marks a key whose values appear in log lines: `context_key<std::string> user{"user", heddle::logged};`.
inline constexpr struct logged_t {
} logged;

/// Names a value of type `T` in a context. Declare it once, as an `inline constexpr` variable.
template <class T>
class context_key : public any_context_key {
 public:
  constexpr explicit context_key(std::string_view label = {}, formatter shown_by = nullptr,
                                 namer naming = nullptr) noexcept
      : any_context_key(label, shown_by, naming) {}

  constexpr context_key(std::string_view label, logged_t /*tag*/) noexcept
    requires std::convertible_to<const T&, std::string_view> || std::is_arithmetic_v<T>
      : any_context_key(label, [](std::string& out, const void* value) {
          if constexpr (std::is_arithmetic_v<T>) {
            out += std::to_string(*static_cast<const T*>(value));
          } else {
            out += std::string_view(*static_cast<const T*>(value));
          }
        }) {}

  /// A context that holds `value` under this key.
  [[nodiscard]] context operator()(T value) const {
    return context(new detail::context_leaf<T>(*this, std::move(value)));
  }

  /// The current task's value, or null if it has none or no task is running. Plain functions may call this.
  /// The value lives as long as the block or job that set it.
  [[nodiscard]] const T* get() const noexcept {
    return static_cast<const T*>(detail::find_value(detail::current_ambient(), *this));
  }

  /// The value in `from`, or null.
  [[nodiscard]] const T* get(const context& from) const noexcept {
    const detail::ambient alone{.values = from.values_};
    return static_cast<const T*>(detail::find_value(&alone, *this));
  }
};

/// The key of the name that logs and task dumps give a job. Children inherit it.
extern const context_key<std::string> task_name;

/// A context that names a job.
[[nodiscard]] inline context named(std::string name) { return task_name(std::move(name)); }

/// The current task's name: the nearest of those from `named` and from a request. Empty if it has none.
[[nodiscard]] std::string_view current_task_name() noexcept;

/// The current task's dispatcher and values, to carry elsewhere. Empty outside a task.
/// A deadline belongs to its block, and is not carried.
[[nodiscard]] context current_context();

/// The current task's dispatcher, or null outside a task.
[[nodiscard]] dispatcher* current_dispatcher() noexcept;

/// The dispatcher that `where` stands for in the current task. Outside a task, a role throws `std::logic_error`.
[[nodiscard]] dispatcher& resolve(const context& where);

/// When the nearest timeout around the current task expires, or `never`.
[[nodiscard]] time_point current_deadline() noexcept;

/// Calls `visit(state, key, value)` for each value of the current task's context, newest first, hidden ones left out.
void for_each_context_value(void (*visit)(void* state, const any_context_key& key, const void* value), void* state);

/// A value whose key is `logged`, as text. It is not escaped.
struct logged_value {
  std::string_view key;
  std::string text;

  bool operator==(const logged_value&) const = default;
};

/// The values of the current task's context whose keys are `logged`, oldest first.
[[nodiscard]] std::vector<logged_value> logged_values();

namespace detail {
[[nodiscard]] std::vector<logged_value> logged_values_in(const ambient* in);
}

}  // namespace heddle
