#include "frontends/http/static_files.hpp"

#include "adapters/registry.hpp"
#include "adapters/tool_catalog.hpp"
#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/placeholder.hpp"
#include "base/resource.hpp"
#include "base/text.hpp"

namespace tl::http {
namespace {

// Returns the adapters' declarations, as web/src/core/runtimes.ts reads them.
std::string serialize_declarations() {
  json::Writer out;
  out.begin_object().add_key("runtimes").begin_array();
  for (const adapters::Adapter* adapter : adapters::get_adapters()) {
    out.begin_object().add_field("name", adapter->runtime);
    out.add_field("light", adapter->colour.light).add_field("dark", adapter->colour.dark).end();
  }
  out.end().add_key("tools").begin_array();
  for (const auto& tool : adapters::ToolCatalog::get_default().get_entries()) {
    out.begin_object().add_field("runtime", tool.runtime).add_field("name", tool.name);
    out.add_field("class", model::get_class_name(tool.tool_class));
    out.add_field("path", tool.keys.path).add_field("command", tool.keys.command);
    out.add_field("content", tool.keys.content);
    out.add_field("old_text", tool.keys.old_text).add_field("new_text", tool.keys.new_text).end();
  }
  return out.end().end().take_text();
}

}  // namespace

Response get_static_file(std::string_view path) {
  // These paths are client-side routes.
  if (is_one_of(path, {"/", "/sessions", "/search", "/sql", "/compare", "/secrets"})) path = "/index.html";
  const auto bytes = find_resource(concat({"page", path}));
  if (!bytes) throw HttpError(404, tl::format("file not found: {}", path));
  std::string_view content_type = "text/html; charset=utf-8";
  if (path.ends_with(".js")) content_type = "text/javascript; charset=utf-8";
  if (path.ends_with(".css")) content_type = "text/css; charset=utf-8";
  if (path.ends_with(".svg")) content_type = "image/svg+xml";
  if (path == "/index.html")
    return {fill_json_placeholder(*bytes, "declarations", serialize_declarations()), content_type};
  return {std::string(*bytes), content_type};
}

}  // namespace tl::http
