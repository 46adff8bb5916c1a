#include "ingest/field_masker.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"

namespace tl::ingest {

std::optional<std::string> hash_sensitive_usage_key(std::string_view key, mask::Masker& masker) {
  return masker.mask(key).text.get_view() != key ? std::optional(Key::from_parts({key}).to_hex())
                                                 : std::nullopt;
}

std::string mask_message(std::string_view text, const mask::MaskingConfig& additions) {
  return std::string(mask::Masker(additions).mask(to_valid_utf8(text)).text.get_view());
}

}  // namespace tl::ingest
