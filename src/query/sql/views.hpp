#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tl::sql {

struct ViewDefinition {
  std::string name;
  std::string query;
};

/// An ordered list of named queries, each of which may read earlier ones. Each CREATE VIEW takes DuckDB
/// milliseconds, so a query's dependencies are inlined as a WITH clause instead.
class ViewSet {
 public:
  /// Parses the views in `files`, which are embedded resources in sql/.
  static ViewSet from_resources(std::initializer_list<std::string_view> files);
  /// Returns the views of sql/views.sql and sql/prices.sql.
  static const ViewSet& get_built_in();

  [[nodiscard]] const std::vector<ViewDefinition>& get_all() const { return views_; }
  [[nodiscard]] const std::string& get_query(std::string_view name) const;
  /// Returns the query of `name`, with `relation` bound to its parameter `input_view`. Throws `Error` if
  /// the query has no such parameter.
  [[nodiscard]] std::string substitute_input(std::string_view name, std::string_view input_view,
                                             std::string_view relation) const;

  /// Replaces the query of `name`, or inserts a new view at the front.
  void define_view(std::string_view name, std::string query);
  void remove_view(std::string_view name);

  /// Returns the views that `query` references after FROM or JOIN, transitively, in definition order.
  [[nodiscard]] std::vector<const ViewDefinition*> find_dependencies(std::string_view query) const;
  /// Returns `query` with its dependencies prepended as a WITH clause.
  [[nodiscard]] std::string inline_views(std::string_view query) const;

 private:
  std::vector<ViewDefinition> views_;
};

/// Returns the script `name` from the directory TRANSCRIPT_LAKE_SQL if that is set, else from the embedded
/// sql/. Throws `Error` if the override directory lacks it.
std::string load_script(std::string_view name);
bool has_script_override();

}  // namespace tl::sql
