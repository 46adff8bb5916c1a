#include "query/sql/views.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/resource.hpp"
#include "base/text.hpp"
#include "query/sql/syntax.hpp"
#include "query/sql/view_parameters.hpp"

namespace tl::sql {
namespace {

constexpr const char* kScriptsVariable = "TRANSCRIPT_LAKE_SQL";

void add_relations(std::string_view query, std::set<std::string_view>& names) {
  for (const ScriptStatement& statement : split_statements(query)) {
    for (std::size_t index = 1; index < statement.words.size(); ++index) {
      if (is_one_of(statement.words[index - 1], {"FROM", "JOIN"})) names.insert(statement.words[index]);
    }
  }
}

}  // namespace

ViewSet ViewSet::from_resources(std::initializer_list<std::string_view> files) {
  ViewSet parsed;
  for (const std::string_view file : files) {
    const std::string_view resource = find_resource(file).value();
    const std::string script =
        file == "sql/views.sql" ? bind_view_parameters(resource) : std::string(resource);
    for (const ScriptStatement& statement : split_statements(script)) {
      const std::string_view name = statement.get_created_name();
      if (name.empty()) continue;
      const std::string_view definition(name.end(), statement.text.end());
      parsed.views_.push_back(
          {std::string(name), std::string(trim(definition.substr(definition.find("AS") + 2)))});
    }
  }
  return parsed;
}

const ViewSet& ViewSet::get_built_in() {
  static const ViewSet views = from_resources({"sql/views.sql", "sql/prices.sql"});
  return views;
}

const std::string& ViewSet::get_query(std::string_view name) const {
  return views_.at(std::ranges::find(views_, name, &ViewDefinition::name) - views_.begin()).query;
}

std::string ViewSet::substitute_input(std::string_view name, std::string_view input_view,
                                      std::string_view relation) const {
  return bind_parameter(get_query(name), input_view, relation);
}

void ViewSet::define_view(std::string_view name, std::string query) {
  auto iterator = std::ranges::find(views_, name, &ViewDefinition::name);
  if (iterator == views_.end()) iterator = views_.insert(views_.begin(), {std::string(name), ""});
  iterator->query = std::move(query);
}

void ViewSet::remove_view(std::string_view name) {
  std::erase_if(views_, [&](const ViewDefinition& view) { return view.name == name; });
}

std::vector<const ViewDefinition*> ViewSet::find_dependencies(std::string_view query) const {
  std::set<std::string_view> names;
  add_relations(query, names);
  std::vector<const ViewDefinition*> dependencies;
  for (std::size_t index = views_.size(); index-- > 0;) {
    if (!names.contains(views_[index].name)) continue;
    dependencies.insert(dependencies.begin(), &views_[index]);
    add_relations(views_[index].query, names);
  }
  return dependencies;
}

std::string ViewSet::inline_views(std::string_view query) const {
  std::vector<std::string> clauses;
  for (const ViewDefinition* view : find_dependencies(query)) {
    clauses.push_back(concat({view->name, " AS NOT MATERIALIZED (\n", view->query, ")"}));
  }
  if (clauses.empty()) return std::string(query);
  const bool has_with_clause = query.starts_with("WITH ");
  return concat(
      {"WITH ", join(clauses, ",\n"), has_with_clause ? ",\n" : "\n", query.substr(has_with_clause ? 5 : 0)});
}

std::string load_script(std::string_view name) {
  if (!has_script_override()) return std::string(find_resource(concat({"sql/", name})).value());
  const std::string path = join_path(get_env(kScriptsVariable), name);
  const auto script = read_file_if_present(path);
  if (!script) throw Error(tl::format("{} is set, but the script {} does not exist", kScriptsVariable, path));
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return script->substr(script->starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

bool has_script_override() { return !get_env(kScriptsVariable).empty(); }

}  // namespace tl::sql
