#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tl::mask {

/// Stored text is truncated to this many bytes of UTF-8 after masking.
inline constexpr std::size_t kMaxTextBytes = 65536;

enum class MarkerClass { token, entropy, assignment };
inline constexpr std::array<std::string_view, 3> kMarkerClassNames{"token", "entropy", "assignment"};

/// How likely a masked value is to be a credential.
enum class Confidence {
  low,     ///< The value only looks random, or is known to be public.
  medium,  ///< Its name or form has other meanings too.
  high,    ///< A provider's prefix, an unambiguous name or a position identifies it.
};
inline constexpr std::array<std::string_view, 3> kConfidenceNames{"low", "medium", "high"};

/// Where the other occurrences of a masked value are masked too.
enum class Scope { none, session, lake };
inline constexpr std::array<std::string_view, 3> kScopeNames{"", "session", "lake"};

/// The `kind` of a value that is masked only because it was recognised elsewhere.
inline constexpr std::string_view kRepeatedKind = "repeated";

/// Describes one masked value without revealing it.
struct MaskHit {
  MarkerClass marker_class{};
  std::string_view kind;     ///< The provider or rule, such as "github" or "private-key".
  std::string_view name;     ///< The name that the value was bound to, or empty.
  std::string_view account;  ///< The user, the host or `user@host` that the value authenticates, or empty.
  std::array<char, 8> fingerprint{};
  std::size_t length = 0;  ///< In characters.
  Confidence confidence{};
  Scope scope{};
  bool has_symbols = false;  ///< For `Scope::lake`, the result of `LakeSecrets::has_symbols`.

  [[nodiscard]] std::string_view get_fingerprint() const { return {fingerprint.data(), fingerprint.size()}; }
};

class LakeSecrets;
class SessionSecrets;

/// The secrets that were recognised in other texts. Either pointer may be null.
struct KnownSecrets {
  const LakeSecrets* lake = nullptr;
  const SessionSecrets* session = nullptr;
  bool is_text_truncated = false;  ///< The text to mask was stored truncated, so it can end inside a secret.
};

/// The earlier part of a conversation that can identify a text as a secret.
struct TextContext {
  enum class Role {
    none,
    command_output,  ///< `subject` is the shell command.
    file_content,    ///< `subject` is the path that a tool read.
    tool_output,     ///< `subject` is the name of any other tool, a space, and the call's JSON arguments.
    terminal_input,  ///< The text is a call's JSON arguments, and `subject` is the end of the last output.
    reply,           ///< `subject` is the end of the last assistant message.
  };

  Role role = Role::none;
  std::string_view subject;
  /// If not empty, `role` applies only to the part of the text between these strings.
  std::string_view start_delimiter, end_delimiter;
};

/// Text that only `Masker` can construct. The lake's writers accept no other string type for values.
class MaskedText {
 public:
  MaskedText() = default;
  [[nodiscard]] std::string_view get_view() const { return text_; }

 private:
  friend class Masker;
  explicit MaskedText(std::string_view text) : text_(text) {}
  std::string_view text_;
};

/// The views are valid until the next call to `Masker::mask`, and only while the input text is alive.
struct MaskResult {
  MaskedText text;
  std::span<const MaskHit> hits;
  std::span<const std::string_view> values;  ///< The plaintext of each hit that has a scope. Never store it.
  std::size_t truncated_bytes = 0;
  /// The masked text that truncation removed. Empty if it may contain a known secret.
  std::string_view truncated_text;
};

/// User-defined rules from the settings file, applied in addition to the built-in rules.
struct MaskingConfig {
  std::vector<std::string> secrets;    ///< Literal values to mask in any context.
  std::vector<std::string> patterns;   ///< RE2 patterns to mask.
  std::vector<std::string> allowlist;  ///< Literal values never to mask.

  [[nodiscard]] bool has_user_rules() const { return !secrets.empty() || !patterns.empty(); }
};

/// Replaces secrets with `[masked:<class>:<length>:<fingerprint>]`. Use one per thread.
class Masker {
 public:
  explicit Masker(const MaskingConfig& config = {});
  Masker(Masker&&) noexcept;
  Masker& operator=(Masker&&) noexcept;
  ~Masker();

  /// Masks `text`, which must be valid UTF-8, then truncates it to `max_bytes`, never inside a character or a
  /// marker. `field_name` is the key whose value is `text`, if any.
  ///
  /// With `known_secrets`, hits get a scope, and those secrets are masked last. Masking a stored text with
  /// more known secrets therefore has the same result as masking the original text with all of them.
  MaskResult mask(std::string_view text, std::size_t max_bytes = kMaxTextBytes,
                  std::string_view field_name = {}, const TextContext& context = {},
                  const KnownSecrets* known_secrets = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tl::mask
