#include "operations/publish/state.hpp"

#include <algorithm>
#include <utility>

#include "base/disk.hpp"
#include "base/hash.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "storage/identity.hpp"

namespace tl::publishing {
namespace {

std::string get_state_path(const storage::Layout& layout) { return layout.get_path("publish/state"); }

std::string compute_checksum(std::string_view document) { return Key::from_parts({document}).to_hex(); }

// The birth time and the inode are preserved by a rename, but not by a copy.
std::string compute_directory_key(const storage::Layout& layout) {
  const std::string events_directory = layout.get_events_directory();
  return Key::from_parts({std::to_string(get_birth_time_ns(events_directory))},
                         get_file_status(events_directory).value_or(FileStatus{}).inode)
      .to_hex();
}

DestinationState parse_destination_state(json::Value state_json) {
  DestinationState destination_state{.labels_digest = std::string(state_json["labels"].get_text()),
                                     .masking_version = std::string(state_json["rules"].get_text()),
                                     .purge_digest = std::string(state_json["purged"].get_text())};
  for (const json::Value name : state_json["erased"].get_items())
    destination_state.erased_names.emplace(name.get_text());
  for (const auto [day_directory, content] : state_json["days"].get_members()) {
    PublishedDay& day = destination_state.days[std::string(day_directory)];
    for (const auto [name, size] : content["files"].get_members())
      day.files[std::string(name)] = size.get_integer();
    for (const auto [name, numbers] : content["partitions"].get_members()) {
      const auto get_integer = [&](std::size_t index) -> std::uint64_t {
        return numbers.at(index).get_integer();
      };
      day.partitions[std::string(name)] = {
          {.generation = get_integer(0), .size = get_integer(1), .mtime_ms = numbers.at(2).get_number()},
          get_integer(3),
          get_integer(4)};
    }
  }
  return destination_state;
}

void write_string_array(json::Writer& out, std::string_view key, const auto& strings) {
  out.add_key(key).begin_array();
  for (const std::string& text : strings) out.add_value(text);
  out.end();
}

void write_destination_state(json::Writer& out, const DestinationState& destination_state) {
  out.begin_object().add_field("labels", destination_state.labels_digest);
  out.add_field("rules", destination_state.masking_version)
      .add_field("purged", destination_state.purge_digest);
  write_string_array(out, "erased", destination_state.erased_names);
  out.add_key("days").begin_object();
  for (const auto& [day_directory, day] : destination_state.days) {
    out.add_key(day_directory).begin_object().add_key("files").begin_object();
    for (const auto& [name, size] : day.files) out.add_field(name, size);
    out.end().add_key("partitions").begin_object();
    for (const auto& [name, uploaded_prefix] : day.partitions) {
      out.add_key(name)
          .begin_array()
          .add_value(static_cast<std::int64_t>(uploaded_prefix.version.generation))
          .add_value(uploaded_prefix.version.size);
      out.add_value(uploaded_prefix.version.mtime_ms)
          .add_value(uploaded_prefix.byte_count)
          .add_value(static_cast<std::int64_t>(uploaded_prefix.digest))
          .end();
    }
    out.end().end();
  }
  out.end().end();
}

PublishState parse_state(std::string_view document) {
  if (const std::string_view stored_checksum = take_line(document);
      stored_checksum != compute_checksum(document))
    return {};
  json::Parser parser;
  const json::Value root = parser.parse(document);
  PublishState state{std::string(root["folder"].get_text()), std::string(root["lake"].get_text()),
                     root["since"].get_integer()};
  for (const json::Value id : root["former"].get_items()) state.predecessor_ids.emplace_back(id.get_text());
  for (const json::Value run : root["runs"].get_items()) state.run_names.emplace(run.get_text());
  for (const auto [key, destination_state] : root["destinations"].get_members())
    state.destinations[std::string(key)] = parse_destination_state(destination_state);
  return state;
}

}  // namespace

PublishState PublishState::load(const storage::Layout& layout) {
  PublishState state = parse_state(read_file_if_present(get_state_path(layout)).value_or(""));
  if (std::string current_directory_key = compute_directory_key(layout);
      state.directory_key != current_directory_key) {
    const auto derive_id = [&](std::string_view machine) {
      return Key::from_parts({current_directory_key, machine}).to_hex().substr(0, 16);
    };
    if (state.lake_id.empty()) state.host_name_id = derive_id(get_host_name());
    state.switch_lake_id(derive_id(storage::LakeIdentity::load(layout).get_machine_name()));
    state.directory_key = std::move(current_directory_key);
  }
  return state;
}

void PublishState::switch_lake_id(std::string id) {
  if (!lake_id.empty() && !std::ranges::contains(predecessor_ids, lake_id))
    predecessor_ids.push_back(lake_id);
  lake_id = std::move(id);
  std::erase(predecessor_ids, lake_id);
  tracking_start_ms = now();
  run_names.clear();
  destinations.clear();
}

void PublishState::save(const storage::Layout& layout) const {
  json::Writer out;
  out.begin_object()
      .add_field("folder", directory_key)
      .add_field("lake", lake_id)
      .add_field("since", tracking_start_ms);
  write_string_array(out, "former", predecessor_ids);
  write_string_array(out, "runs", run_names);
  out.add_key("destinations").begin_object();
  for (const auto& [key, destination_state] : destinations)
    write_destination_state(out.add_key(key), destination_state);
  out.end().end();
  write_atomically(Disk::get_default(), get_state_path(layout),
                   concat({compute_checksum(out.get_text()), "\n", out.get_text()}));
}

bool has_published(const storage::Layout& layout) { return exists(get_state_path(layout)); }

// `PublishState::load` detects the different `directory_key` in the copy, and keeps only the lake ids.
void copy_publish_state(const storage::Layout& source, const storage::Layout& destination) {
  if (const auto text = read_file_if_present(get_state_path(source)))
    write_atomically(Disk::get_default(), get_state_path(destination), *text);
}

}  // namespace tl::publishing
