#include "base/regex/regex.hpp"

#include <dlfcn.h>

#include "base/process.hpp"
#include "base/regex/engine.hpp"
#include "base/text.hpp"

namespace tl::regex {
namespace {

constexpr std::string_view kErrorPrefix = "invalid regular expression: ";

auto* load_compiler() {
  // Never closed: compiled patterns run the module's code for as long as they live.
  void* module = ::dlopen(get_installed_file_path("regex.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : ::dlsym(module, "tl_regex_compile");
  if (entry == nullptr) throw Error(concat({"cannot load regular expression support: ", ::dlerror()}));
  return reinterpret_cast<decltype(&tl_regex_compile)>(entry);
}

}  // namespace

std::string_view PatternError::get_reason() const {
  const std::string_view message = what();
  return message.substr(0, message.find(": ", kErrorPrefix.size()));
}

Regex::Regex(std::string_view pattern, Case letter_case) {
  static auto* const compile = load_compiler();
  engine_.reset(compile(pattern.data(), pattern.size(), letter_case == Case::insensitive));
  if (!engine_->get_error().empty()) throw PatternError(concat({kErrorPrefix, engine_->get_error()}));
}

std::optional<Match> Regex::find(std::string_view input, std::size_t start_offset) const {
  Match match;
  if (start_offset > input.size() || !engine_->find(input, start_offset, &match)) return std::nullopt;
  return match;
}

bool Regex::has_match(std::string_view input) const { return engine_->find(input, 0, nullptr); }

}  // namespace tl::regex
