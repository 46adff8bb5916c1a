#include "storage/identity.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/json_writer.hpp"
#include "base/process.hpp"
#include "base/symlinks.hpp"
#include "base/text.hpp"

namespace tl::storage {
namespace {

std::string get_machine_key() {
  return Key::from_parts({read_file_if_present("/etc/machine-id").value_or(""), get_env("HOME")}).to_hex();
}

std::string hash_origin(std::string_view home_directory, const std::string& root) {
  return Key::from_parts({resolve_symlinks(home_directory), resolve_symlinks(root)}).to_hex();
}

}  // namespace

LakeIdentity LakeIdentity::load(const Layout& layout) {
  const std::string path = get_identity_path(layout);
  const auto text = read_file_if_present(path);
  if (!text) {
    const bool is_lake =
        exists(layout.get_cursors_path()) || !list_directory(layout.get_events_directory()).empty();
    return {.format_version = is_lake ? 1 : kFormatVersion, .root = layout.get_root()};
  }
  json::Parser parser;
  const json::Value record = parser.parse(*text);
  const std::int64_t format_version = record["format"].get_integer();
  if (format_version < 1) {
    throw Error(tl::format(
        "{} has no valid format version. Restore it from a backup, or delete it if no newer release of "
        "transcript-lake has written to this lake",
        path));
  }
  if (format_version > kFormatVersion) {
    throw Error(
        tl::format("the lake {} has format version {}, and this program reads versions up to {}; upgrade "
                   "transcript-lake",
                   layout.get_root(), format_version, kFormatVersion));
  }
  LakeIdentity identity{format_version, std::string(record["machine"].get_text()),
                        std::string(record["machineKey"].get_text()),
                        std::string(record["origin"].get_text()), layout.get_root()};
  for (const json::Value root : record["roots"].get_items())
    identity.source_roots.emplace_back(root.at(0).get_text(), root.at(1).get_text());
  return identity;
}

std::string LakeIdentity::serialize() const {
  json::Writer out(2);
  out.begin_object()
      .add_field("format", format_version)
      .add_field("machine", machine)
      .add_field("machineKey", machine_key);
  out.add_field("origin", origin_hash).add_key("roots").begin_array();
  for (const auto& [runtime, path] : source_roots) out.begin_array().add_value(runtime).add_value(path).end();
  return out.end().end().take_text() + '\n';
}

void LakeIdentity::save(Disk& disk, const Layout& layout) const {
  const std::string path = get_identity_path(layout);
  if (const std::string text = serialize(); read_file_if_present(path) != text)
    write_atomically(disk, path, text);
}

bool LakeIdentity::has_origin(std::string_view home_directory) const {
  return !home_directory.empty() && origin_hash == hash_origin(home_directory, root);
}

void LakeIdentity::set_origin(std::string_view home_directory) {
  if (!has_origin(home_directory)) source_roots.clear();
  origin_hash = hash_origin(home_directory, root);
}

std::string LakeIdentity::get_machine_name(std::string_view configured_name) const {
  if (!configured_name.empty()) return std::string(configured_name);
  return machine_key == get_machine_key() ? machine : to_valid_utf8(get_host_name());
}

void LakeIdentity::record_machine_name() {
  machine = get_machine_name();
  machine_key = get_machine_key();
}

void require_supported_format(const Layout& layout) {
  if (exists(get_identity_path(layout))) LakeIdentity::load(layout);
}

}  // namespace tl::storage
