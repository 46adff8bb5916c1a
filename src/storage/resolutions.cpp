#include "storage/resolutions.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "storage/record_log.hpp"

namespace tl::storage {
namespace {

RecordLog get_resolution_log(const Layout& layout) { return {layout, "resolutions"}; }

struct ParsedResolutions {
  std::vector<Resolution> resolutions;
  std::vector<std::string> errors;
};

ParsedResolutions parse_resolutions(const Layout& layout) {
  ParsedResolutions parsed;
  get_resolution_log(layout).for_each_record(
      [&](json::Value record, const std::string& path, std::uint64_t line_number) {
        const auto time = record["ts"].get_time();
        const auto covers_until = record["covers_until"].get_time();
        const std::string_view id = record["id"].get_text();
        const std::string_view status = record["status"].get_text();
        if (time && covers_until && !id.empty() && is_one_of(status, {"open", "rotated", "harmless"})) {
          parsed.resolutions.push_back({*time, std::string(id), std::string(status), *covers_until});
        } else {
          parsed.errors.push_back(tl::format("{}:{}: not a resolution", path, line_number));
        }
      });
  return parsed;
}

std::string serialize_resolutions(std::span<const Resolution> resolutions) {
  std::string lines;
  for (const Resolution& resolution : resolutions) lines.append(resolution.to_json()) += '\n';
  return lines;
}

}  // namespace

std::string Resolution::to_json() const {
  json::Writer out;
  out.begin_object().add_field("ts", format_iso_time(time)).add_field("id", secret_id);
  return out.add_field("status", status)
      .add_field("covers_until", format_iso_time(covers_until))
      .end()
      .take_text();
}

std::string read_resolution_lines(const Layout& layout) {
  return serialize_resolutions(parse_resolutions(layout).resolutions);
}

void append_resolutions(Disk& disk, const Layout& layout, std::span<Resolution> resolutions) {
  get_resolution_log(layout).append(disk, [&] {
    const std::vector<Resolution> existing_resolutions = parse_resolutions(layout).resolutions;
    for (Resolution& resolution : resolutions) {
      resolution.time = now();
      // The new record must supersede the others, even if they come from a clock that is ahead.
      for (const Resolution& existing : existing_resolutions) {
        if (existing.secret_id == resolution.secret_id)
          resolution.time = std::max(resolution.time, existing.time + 1);
      }
    }
    return serialize_resolutions(resolutions);
  });
}

ResolutionImport import_resolutions(Disk& disk, const Layout& source, const Layout& destination) {
  ParsedResolutions parsed = parse_resolutions(source);
  if (!parsed.resolutions.empty()) {
    get_resolution_log(destination).append(disk, [&] {
      std::set<std::string> existing_lines;
      for (const Resolution& resolution : parse_resolutions(destination).resolutions)
        existing_lines.insert(resolution.to_json());
      std::erase_if(parsed.resolutions, [&](const Resolution& resolution) {
        return !existing_lines.insert(resolution.to_json()).second;
      });
      return serialize_resolutions(parsed.resolutions);
    });
  }
  return {parsed.resolutions.size(), std::move(parsed.errors)};
}

}  // namespace tl::storage
