// libFuzzer's entry points. TL_FUZZ_TARGET names the target; without it, the names are listed. The target's
// seeds are written to the directory TL_FUZZ_SEEDS, if that is set.

#include <array>
#include <cstdlib>
#include <random>

#include "base/disk.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "target.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace tl::fuzz {
namespace {

FuzzTarget selected_target;

constexpr std::array kBoundaryValues{"null",
                                     "true",
                                     "0",
                                     "-1",
                                     "1.5",
                                     "1e308",
                                     "9223372036854775807",
                                     "-9223372036854775808",
                                     "18446744073709551615",
                                     "253402300800000",
                                     "[]",
                                     "{}",
                                     "[null]",
                                     "[[{}]]",
                                     R"("")",
                                     R"(" ")",
                                     R"("\u0000")",
                                     R"("\ud800\u001b\n")",
                                     R"("../x")",
                                     R"("0000-01-01T00:00:00+23:59")",
                                     R"("9999-12-31T23:59:59.999-23:59")",
                                     R"("password=Tiger42!x")"};

// Mutates complete lines and values, so that the result usually remains valid JSON.
class JsonMutator {
 public:
  JsonMutator(std::string& text, unsigned seed) : text_(text), rng_(seed) {}

  void mutate() {
    const auto [line_offset, line_size] = pick_random_line();
    const auto [value_offset, value_size] = pick_random_value();
    switch (pick_random_index(6)) {
      case 0: text_.erase(line_offset, line_size); break;
      case 1: text_.insert(line_offset, copy_range(pick_random_line())); break;
      case 2: text_.replace(line_offset, line_size, copy_range(pick_random_line())); break;
      case 3: text_.replace(value_offset, value_size, copy_range(pick_random_value())); break;
      default:
        text_.replace(value_offset, value_size,
                      kBoundaryValues.at(pick_random_index(kBoundaryValues.size())));
    }
  }

  std::size_t pick_random_index(std::size_t limit) { return rng_() % limit; }

 private:
  using TextRange = std::pair<std::size_t, std::size_t>;

  [[nodiscard]] std::string copy_range(TextRange range) const {
    return text_.substr(range.first, range.second);
  }

  TextRange pick_random_line() {
    const std::size_t begin = text_.rfind('\n', pick_random_index(text_.size() + 1)) + 1;
    return {begin, text_.find('\n', begin) + 1 - begin};
  }

  TextRange pick_random_value() {
    const std::size_t key_end = text_.find("\":", pick_random_index(text_.size() + 1));
    const std::size_t begin = key_end == std::string::npos ? 0 : key_end + 2;
    std::size_t end = begin;
    int depth = 0;
    for (bool is_in_string = false; end < text_.size() && text_[end] != '\n'; ++end) {
      const char character = text_[end];
      if (character == '\\') ++end;
      if (character == '"') is_in_string = !is_in_string;
      if (is_in_string) continue;
      if (character == '{' || character == '[') ++depth;
      if (character == ',' ? depth == 0 : (character == '}' || character == ']') && depth-- == 0) break;
    }
    return {begin, end - begin};
  }

  std::string& text_;
  std::mt19937 rng_;
};

void select_target() {
  const std::string name = get_env("TL_FUZZ_TARGET");
  for (FuzzTarget& target : make_all_targets()) {
    if (name.empty()) tl::println("{}", target.name);
    if (target.name == name) selected_target = std::move(target);
  }
  if (name.empty()) std::exit(0);
  if (!selected_target.run) {
    tl::eprintln("error: unknown fuzz target '{}' in TL_FUZZ_TARGET", name);
    std::exit(1);
  }
  const std::string seed_directory = get_env("TL_FUZZ_SEEDS");
  for (int seed_index = 0;
       const std::string& seed : seed_directory.empty() ? Inputs() : selected_target.make_seeds())
    write_atomically(Disk::get_default(), tl::format("{}/seed-{}", seed_directory, seed_index++), seed,
                     Durability::lazy);
}

}  // namespace
}  // namespace tl::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  tl::fuzz::select_target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tl::fuzz::selected_target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  std::string text(reinterpret_cast<const char*>(data), size);
  tl::fuzz::JsonMutator mutator(text, seed);
  if (!tl::fuzz::selected_target.is_json || mutator.pick_random_index(4) == 0)
    return LLVMFuzzerMutate(data, size, max_size);
  // Running the target costs far more than a mutation, so a long input gets several mutations per run.
  for (std::size_t count = 1 + mutator.pick_random_index(2 + size / 500); count > 0; --count)
    mutator.mutate();
  return text.copy(reinterpret_cast<char*>(data), max_size);
}
