#include "storage/labels.hpp"

#include <cctype>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace tl::storage {
namespace {

std::string normalize_label_text(std::string_view text) { return to_valid_utf8(trim(text)); }

bool is_valid_label_source(std::string_view source) {
  const std::size_t colon = source.find(':');
  if (!is_one_of(source.substr(0, colon), {"manual", "human", "model", "brama"})) return false;
  if (colon == std::string_view::npos) return true;
  const std::string_view name = source.substr(colon + 1);
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("._/-").contains(c);
  });
}

}  // namespace

std::string Label::normalize_aspect(std::string_view aspect) {
  return to_lowercase(normalize_label_text(aspect));
}

Label Label::create(std::string_view aspect, std::string_view value, std::string_view note,
                    std::string_view source) {
  Label label{.aspect = normalize_aspect(aspect),
              .value = normalize_label_text(value),
              .source = std::string(source)};
  if (label.aspect.empty() || label.value.empty()) throw Error("a label needs an aspect and a value");
  if (!is_valid_label_source(source)) {
    throw Error(
        tl::format("invalid label source '{}': expected manual, human, model or brama, optionally followed "
                   "by a colon and a name of letters, digits and . _ / -",
                   source));
  }
  if (!trim(note).empty()) label.note = normalize_label_text(note);
  return label;
}

std::string Label::to_json(int indent) const {
  json::Writer out(indent);
  out.begin_object()
      .add_field("ts", format_iso_time(time))
      .add_field("session_id", session)
      .add_field("runtime", runtime);
  return out.add_field("aspect", aspect)
      .add_field("value", value)
      .add_field("note", note)
      .add_field("source", source)
      .end()
      .take_text();
}

RecordLog get_label_log(const Layout& layout) { return {layout, "labels"}; }

void append_label(Disk& disk, const Layout& layout, Label& label) {
  get_label_log(layout).append(disk, [&] {
    // Read the clock under the lock, so that timestamps follow line order.
    label.time = now();
    return label.to_json() + '\n';
  });
}

void append_label_lines(Disk& disk, const Layout& layout, const std::string& lines) {
  get_label_log(layout).append(disk, [&] { return lines; });
}

FileLock lock_labels(const Layout& layout) { return get_label_log(layout).acquire_lock(); }

}  // namespace tl::storage
