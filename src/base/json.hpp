#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

// JSON parsing. Wraps simdjson in an interface that tolerates missing and mistyped fields, and keeps
// simdjson's very large header out of other translation units.
namespace tl::json {

enum class Type { missing, null, boolean, number, string, array, object };

/// Opaque storage for a simdjson element or iterator.
using TapePosition = std::array<std::uintptr_t, 2>;

template <class Item>
class Range;
struct Member;

/// A node of a parsed document, valid until its parser's next parse. On a missing or mistyped node, accessors
/// return a missing value, an empty string, zero or false, so `record["a"]["b"].get_text()` is always safe.
class Value {
 public:
  Value() = default;
  explicit Value(TapePosition position) : position_(position) {}

  [[nodiscard]] Type get_type() const;
  /// True unless the value is missing or null.
  explicit operator bool() const { return get_type() > Type::null; }
  [[nodiscard]] bool is_string() const { return get_type() == Type::string; }
  [[nodiscard]] bool is_number() const { return get_type() == Type::number; }
  [[nodiscard]] bool is_array() const { return get_type() == Type::array; }
  [[nodiscard]] bool is_object() const { return get_type() == Type::object; }

  Value operator[](std::string_view key) const;
  [[nodiscard]] Value at(std::size_t index) const;
  [[nodiscard]] Range<Value> get_items() const;
  [[nodiscard]] Range<Member> get_members() const;
  /// The number of items or members.
  [[nodiscard]] std::size_t size() const;

  [[nodiscard]] std::string_view get_text() const;
  /// Also accepts a floating-point number, such as `12.0`.
  [[nodiscard]] std::int64_t get_integer() const;
  [[nodiscard]] double get_number() const;
  [[nodiscard]] bool is_true() const;
  /// Accepts an ISO 8601 string, or epoch milliseconds as a number or a numeric string.
  [[nodiscard]] std::optional<Millis> get_time() const;

  /// Appends the value to `out` as compact JSON. A missing value is written as `null`.
  void append_to(std::string& out) const;
  [[nodiscard]] std::string serialize() const;

 private:
  TapePosition position_{};
};

struct Member {
  std::string_view key;
  Value value;
};

/// The items of an array or the members of an object. Serves as its own iterator.
template <class Item>
class Range {
 public:
  Range() = default;
  Range(TapePosition first, TapePosition last) : next_(first), last_(last) {}

  [[nodiscard]] Range begin() const { return *this; }
  [[nodiscard]] std::nullptr_t end() const { return nullptr; }
  bool operator==(std::nullptr_t) const { return next_ == last_; }
  Item operator*() const;
  Range& operator++();

 private:
  TapePosition next_{};
  TapePosition last_{};
};

/// Reuses its buffers, so it does not allocate in steady state. Not thread-safe.
class Parser {
 public:
  /// The number of readable bytes that `parse_padded` requires after `text`.
  static constexpr std::size_t kPaddingBytes = 64;

  Parser();
  Parser(Parser&&) noexcept;
  Parser& operator=(Parser&&) noexcept;
  ~Parser();

  /// Returns a missing value if `text` is not JSON or nests deeper than 1024 levels. A byte order mark is
  /// skipped; invalid UTF-8 and unpaired surrogate escapes become U+FFFD. Throws `std::bad_alloc` if memory
  /// runs out.
  Value parse(std::string_view text);
  /// Like `parse`, without copying `text`, which must be followed by `kPaddingBytes` readable bytes.
  Value parse_padded(std::string_view text);
  /// Returns the error message of the last parse.
  [[nodiscard]] std::string_view get_error() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tl::json
