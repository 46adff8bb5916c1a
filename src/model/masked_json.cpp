#include "model/masked_json.hpp"

namespace tl::model {

MaskedJsonBuilder& MaskedJsonBuilder::add_scalar(json::Value value) {
  (value.is_number() || value.get_type() == json::Type::boolean ? value : json::Value()).append_to(out_);
  return end_value();
}

MaskedJsonBuilder& MaskedJsonBuilder::add_digest(std::span<const std::uint8_t> bytes) {
  append_hex(out_ += '"', bytes);
  out_ += '"';
  return end_value();
}

MaskedJsonBuilder& MaskedJsonBuilder::add_digest(Key key) {
  key.append_hex(out_ += '"');
  out_ += '"';
  return end_value();
}

MaskedJsonBuilder& MaskedJsonBuilder::add_hits(const HitList& hits) {
  out_ += hits.to_json();
  return end_value();
}

MaskedJsonBuilder& MaskedJsonBuilder::add_counters(const Usage& usage) {
  for (const UsageField& counter : kExtraUsageFields) {
    if (counter.is_stored_when_zero || usage.*counter.member != 0)
      add_key(counter.key).add_integer(usage.*counter.member);
  }
  return *this;
}

}  // namespace tl::model
