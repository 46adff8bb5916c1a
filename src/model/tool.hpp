#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace tl::model {

enum class ToolClass {
  other,     ///< None of the classes below, even if another client's tool of the same name has one.
  read,      ///< Reads one file.
  write,     ///< Creates or overwrites one file.
  edit,      ///< Changes a part of one file.
  editor,    ///< Reads one file if its argument `command` is `view`, and otherwise edits it.
  patch,     ///< Applies a patch, which names its files.
  shell,     ///< Runs a shell command.
  delegate,  ///< Can start a sub-agent.
};

constexpr std::string_view get_class_name(ToolClass tool_class) {
  constexpr std::array<std::string_view, 8> kNames{"other",  "read",  "write", "edit",
                                                   "editor", "patch", "shell", "delegate"};
  return kNames.at(std::to_underlying(tool_class));
}

/// Whether a call of this class acts on the file in its path argument.
constexpr bool is_file_tool(ToolClass tool_class) {
  using enum ToolClass;
  return tool_class == read || tool_class == write || tool_class == edit || tool_class == editor;
}

/// The keys of a call's JSON arguments. A key is empty if the tool has no such argument.
struct ToolArgumentKeys {
  std::string_view path;
  std::string_view command;
  std::string_view content;
  std::string_view old_text;
  std::string_view new_text;
};

/// A tool whose keys differ between client versions has one declaration for each version, newest first.
struct ToolDeclaration {
  std::string_view name;
  ToolClass tool_class = ToolClass::other;
  ToolArgumentKeys keys;
};

}  // namespace tl::model
