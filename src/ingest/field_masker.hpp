#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mask/masker.hpp"

namespace tl::ingest {

/// A masker that caches its last result, for fields that rarely change between events.
class FieldMasker {
 public:
  explicit FieldMasker(const mask::MaskingConfig& additions) : masker_(additions) {}
  FieldMasker(const FieldMasker&) = delete;
  FieldMasker& operator=(const FieldMasker&) = delete;
  ~FieldMasker() = default;

  /// The result is valid until the next call.
  const mask::MaskResult& operator()(std::string_view text) {
    static const mask::MaskResult empty_result;
    if (text.empty()) return empty_result;
    if (text != cached_text_) cached_result_ = masker_.mask(cached_text_ = text);
    return cached_result_;
  }

 private:
  mask::Masker masker_;
  std::string cached_text_;
  mask::MaskResult cached_result_;
};

/// Returns a hash to store instead of `key` if `masker` would change `key`, since masked keys could collide.
/// Otherwise returns nothing.
std::optional<std::string> hash_sensitive_usage_key(std::string_view key, mask::Masker& masker);

/// Masks a log or error message, which may quote a path or source content.
std::string mask_message(std::string_view text, const mask::MaskingConfig& additions);

}  // namespace tl::ingest
