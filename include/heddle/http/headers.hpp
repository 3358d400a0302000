#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace heddle::http {

namespace detail {
struct header_text;
}

/// One header or trailer field. The value has no white space around it.
struct field {
  std::string_view name;
  std::string_view value;
};

/// Header or trailer fields, in order. A name may repeat, and is matched in any case.
///
/// Only valid fields get in, so no value can split a message. Views and iterators last until the next change.
class headers {
 public:
  /// Goes through the fields in order.
  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using iterator_concept = std::forward_iterator_tag;
    using value_type = field;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    field operator*() const;
    iterator& operator++();
    iterator operator++(int) { return std::exchange(*this, ++iterator(*this)); }
    bool operator==(const iterator& other) const { return rest_.size() == other.rest_.size(); }

   private:
    friend headers;
    explicit iterator(std::string_view rest) : rest_(rest) {}
    std::string_view rest_;
  };

  /// No fields.
  headers() = default;
  /// Adds each of `fields`, as `add` does.
  headers(std::initializer_list<field> fields);

  /// The value of the first field with this name.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
  /// The values of all fields with this name.
  [[nodiscard]] std::vector<std::string_view> get_all(std::string_view name) const;
  /// Whether there is a field with this name.
  [[nodiscard]] bool contains(std::string_view name) const { return get(name).has_value(); }

  /// Adds a field after the others. Throws `std::invalid_argument`, and changes nothing, if the name is not a token
  /// or the value holds a line break or another control character.
  void add(std::string_view name, std::string_view value);
  /// As `add`, in place of all fields with this name.
  void set(std::string_view name, std::string_view value);
  /// Removes all fields with this name.
  void erase(std::string_view name);

  /// The first field.
  [[nodiscard]] iterator begin() const { return iterator(lines()); }
  /// Past the last field.
  [[nodiscard]] iterator end() const { return iterator(lines().substr(lines().size())); }
  /// Whether there are no fields.
  [[nodiscard]] bool empty() const { return lines().empty(); }

  /// The fields as they travel: one line each, ended by CR LF.
  [[nodiscard]] std::string_view lines() const { return constant_.empty() ? std::string_view(owned_) : constant_; }

 private:
  friend detail::header_text;

  // The lines are in one of these. A constant lets the usual responses be made without allocating.
  std::string_view constant_;
  std::string owned_;
};

namespace detail {

/// Fills `headers` with lines that are already known to be valid.
struct header_text {
  static void copy(headers& to, std::string_view lines) {
    to.constant_ = {};
    to.owned_.clear();  // with append, half the cost of assign
    to.owned_.append(lines);
  }
  static headers constant(std::string_view literal) {
    headers made;
    refer(made, literal);
    return made;
  }
  static void refer(headers& empty, std::string_view literal) { empty.constant_ = literal; }
  static bool is_constant(const headers& fields) { return !fields.constant_.empty(); }
};

}  // namespace detail
}  // namespace heddle::http
