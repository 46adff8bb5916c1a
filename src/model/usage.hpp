#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>

namespace tl::model {

/// Wraps around on overflow, since a corrupt lake can contain any value.
constexpr std::int64_t add_counts(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::int64_t>(a + b);
}
constexpr std::int64_t subtract_counts(std::uint64_t a, std::uint64_t b) { return add_counts(a, -b); }

/// The token and search counts of one request, or the difference between two reports for it.
struct Usage {
  std::int64_t input = 0;  ///< Excludes cache reads and cache writes.
  std::int64_t cache_creation = 0;
  std::int64_t cache_read = 0;
  std::int64_t output = 0;  ///< Includes `reasoning`.
  std::int64_t cache_creation_1h = 0;
  std::int64_t reasoning = 0;
  std::int64_t web_searches = 0;

  [[nodiscard]] std::int64_t get_tokens_in() const {
    return add_counts(add_counts(input, cache_creation), cache_read);
  }

  /// Whether this report has higher counts than `previous`, another report for the same request.
  [[nodiscard]] bool is_newer_than(const Usage& previous) const {
    return std::tuple(output, get_tokens_in(), web_searches) >
           std::tuple(previous.output, previous.get_tokens_in(), previous.web_searches);
  }

  Usage& operator+=(const Usage& other);
  Usage& operator-=(const Usage& other);
  friend bool operator==(const Usage&, const Usage&) = default;
};

/// A member of `Usage` and its key in `extra`. `output` has no such key: it is stored as `tokens_out`.
struct UsageField {
  std::string_view key;
  std::int64_t Usage::* member;
  bool is_stored_when_zero;
};

inline constexpr std::array<UsageField, 6> kExtraUsageFields{{
    {"input_non_cached_tokens", &Usage::input, true},
    {"cache_creation_tokens", &Usage::cache_creation, true},
    {"cache_read_tokens", &Usage::cache_read, true},
    {"cache_creation_1h_tokens", &Usage::cache_creation_1h, false},
    {"reasoning_tokens", &Usage::reasoning, false},
    {"web_searches", &Usage::web_searches, false},
}};

/// The keys of `extra` that determine how a row's usage is counted and priced.
inline constexpr std::array<std::string_view, 4> kPricingKeys{"service_tier", "speed", "inference_geo",
                                                              "original_runtime"};

inline Usage& Usage::operator+=(const Usage& other) {
  output = add_counts(output, other.output);
  for (const UsageField& field : kExtraUsageFields)
    this->*field.member = add_counts(this->*field.member, other.*field.member);
  return *this;
}

inline Usage& Usage::operator-=(const Usage& other) {
  output = subtract_counts(output, other.output);
  for (const UsageField& field : kExtraUsageFields)
    this->*field.member = subtract_counts(this->*field.member, other.*field.member);
  return *this;
}

}  // namespace tl::model
