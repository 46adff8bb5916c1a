#include "adapters/registry.hpp"

#include <algorithm>
#include <array>

namespace tl::adapters {

// NOLINTBEGIN(readability-redundant-declaration): a unity build file can also contain the definition.
extern const Adapter kHooks;

namespace codex {
extern const Adapter kCodex;
}
namespace pi {
extern const Adapter kOmp;
extern const Adapter kPi;
}  // namespace pi
namespace kimi {
extern const Adapter kKimi;
}
namespace opencode {
extern const Adapter kOpenCode;
}
namespace claude {
extern const Adapter kClaude;
}
namespace droid {
extern const Adapter kDroid;
}
namespace gemini {
extern const Adapter kGemini;
}
namespace qwen {
extern const Adapter kQwen;
}
namespace copilot {
extern const Adapter kCopilot;
}
// NOLINTEND(readability-redundant-declaration)

std::span<const Adapter* const> get_adapters() {
  static constexpr std::array kAdapters{
      &claude::kClaude, &codex::kCodex, &pi::kOmp,          &droid::kDroid,       &kimi::kKimi, &pi::kPi,
      &gemini::kGemini, &qwen::kQwen,   &copilot::kCopilot, &opencode::kOpenCode, &kHooks};
  return kAdapters;
}

std::span<const std::string_view> get_runtime_names() {
  static const auto names = [] {
    std::vector<std::string_view> runtimes;
    for (const Adapter* adapter : get_adapters()) runtimes.push_back(adapter->runtime);
    return runtimes;
  }();
  return names;
}

const Adapter* find_adapter(std::string_view runtime) {
  const auto adapter = std::ranges::find(get_adapters(), runtime, &Adapter::runtime);
  return adapter == get_adapters().end() ? nullptr : *adapter;
}

}  // namespace tl::adapters
