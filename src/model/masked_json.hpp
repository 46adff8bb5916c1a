#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/hash.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "mask/masker.hpp"
#include "model/hit_list.hpp"
#include "model/usage.hpp"

namespace tl::model {

/// Builds compact JSON in which every string value has been through the masker, or is a digest.
class MaskedJsonBuilder {
 public:
  /// `name` is neither masked nor escaped, so it must be a constant and never come from a source.
  MaskedJsonBuilder& add_key(std::string_view name) {
    out_.append(1, '"').append(name).append("\":");
    return *this;
  }
  MaskedJsonBuilder& add_key(mask::MaskedText name) {
    json::append_string(out_, name.get_view());
    out_ += ':';
    return *this;
  }

  MaskedJsonBuilder& add_string(mask::MaskedText text) {
    json::append_string(out_, text.get_view());
    return end_value();
  }
  MaskedJsonBuilder& add_integer(std::int64_t number) {
    append_integer(out_, number);
    return end_value();
  }
  MaskedJsonBuilder& add_boolean(bool value) {
    out_ += value ? "true" : "false";
    return end_value();
  }
  /// Adds `value` if it is a number or a boolean, and null otherwise.
  MaskedJsonBuilder& add_scalar(json::Value value);
  MaskedJsonBuilder& add_digest(std::span<const std::uint8_t> bytes);
  MaskedJsonBuilder& add_digest(Key key);
  MaskedJsonBuilder& add_hits(const HitList& hits);
  /// Adds the counters of `usage` that are stored in `extra` (`kExtraUsageFields`).
  MaskedJsonBuilder& add_counters(const Usage& usage);

  MaskedJsonBuilder& open_container(char bracket) {
    out_ += bracket;
    return *this;
  }
  MaskedJsonBuilder& close_container(char bracket) {
    json::close_list(out_, bracket);
    return end_value();
  }

  /// Returns the JSON text. The builder must hold exactly one complete value.
  [[nodiscard]] std::string_view get_text() const {
    return std::string_view(out_).substr(0, out_.size() - 1);
  }
  [[nodiscard]] bool empty() const { return out_.empty(); }
  void clear() { out_.clear(); }

 private:
  MaskedJsonBuilder& end_value() {
    out_ += ',';
    return *this;
  }

  std::string out_;
};

}  // namespace tl::model
