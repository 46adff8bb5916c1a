#include "model/hit_list.hpp"

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "base/json_writer.hpp"

namespace tl::model {
namespace {

// Returns the first enumerator if `name` is not in `names`.
template <class Enum>
Enum parse_enum(const auto& names, json::Value name) {
  return static_cast<Enum>((std::ranges::find(names, name.get_text()) - names.begin()) % std::ssize(names));
}

std::string serialize_hit(const mask::MaskHit& hit) {
  json::Writer out;
  const auto add_text = [&](std::string_view key, std::string_view text) {
    if (!text.empty()) out.add_field(key, text);
  };
  out.begin_object();
  add_text("class", mask::kMarkerClassNames[std::to_underlying(hit.marker_class)]);
  add_text("kind", hit.kind);
  add_text("name", hit.name);
  add_text("account", hit.account);
  add_text("fingerprint", hit.get_fingerprint());
  if (hit.length > 0) {
    out.add_field("length", hit.length);
    add_text("confidence", mask::kConfidenceNames[std::to_underlying(hit.confidence)]);
  }
  add_text("scope", mask::kScopeNames[std::to_underlying(hit.scope)]);
  if (hit.has_symbols) out.add_field("has_symbols", true);
  return out.end().take_text();
}

}  // namespace

mask::MaskHit parse_hit(json::Value stored_hit) {
  mask::MaskHit hit{
      .marker_class = parse_enum<mask::MarkerClass>(mask::kMarkerClassNames, stored_hit["class"]),
      .kind = stored_hit["kind"].get_text(),
      .name = stored_hit["name"].get_text(),
      .account = stored_hit["account"].get_text(),
      .length = static_cast<std::size_t>(std::max<std::int64_t>(0, stored_hit["length"].get_integer())),
      .confidence = parse_enum<mask::Confidence>(mask::kConfidenceNames, stored_hit["confidence"]),
      .scope = parse_enum<mask::Scope>(mask::kScopeNames, stored_hit["scope"]),
      .has_symbols = stored_hit["has_symbols"].is_true()};
  hit.fingerprint.fill('0');
  stored_hit["fingerprint"].get_text().copy(hit.fingerprint.data(), hit.fingerprint.size());
  return hit;
}

bool has_repeated_secret(json::Value extra) {
  for (const json::Value hit : extra["masked"].get_items()) {
    if (hit["kind"].get_text() == mask::kRepeatedKind) return true;
  }
  return false;
}

void HitList::add(const mask::MaskHit& hit) {
  if (hit_hashes_.size() == kMaxListedHits) return;
  std::string item = serialize_hit(hit) + ',';
  if (!hit_hashes_.insert(hash64(item)).second) return;
  if (hit.kind == mask::kRepeatedKind) {
    repeated_items_.insert(std::move(item));
  } else {
    items_ += item;
  }
}

void HitList::clear() {
  items_.clear();
  repeated_items_.clear();
  hit_hashes_.clear();
}

std::string HitList::to_json() const {
  std::string text = '[' + items_;
  for (const std::string& item : repeated_items_) text += item;
  json::close_list(text, ']');
  return text;
}

}  // namespace tl::model
