#include "mask/cookies.hpp"

#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/literals.hpp"

namespace tl::mask {

std::size_t find_cookies(std::string_view text, std::size_t position, SecretFindings& findings) {
  constexpr static CharSet kCookieNameChars = kUrlUnreserved + "%$";
  constexpr static CharSet kCookieValueChars = ~(kWhitespace + kQuote + ";,");
  while (true) {
    const std::size_t equals_position = kCookieNameChars.skip(text, position, 80);
    if (equals_position == position || get_char(text, equals_position) != '=') return position;
    const std::string_view name = slice(text, position, equals_position);
    const std::size_t end = kCookieValueChars.skip(text, equals_position + 1);
    const std::string_view value = slice(text, equals_position + 1, end);
    const bool is_session_cookie =
        std::ranges::any_of(std::initializer_list<std::string_view>{"sess", "sid", "auth", "token", "jwt",
                                                                    "srf", "remember", "login"},
                            [&](std::string_view part) { return contains_ignore_case(name, part); });
    const bool is_secret_cookie =
        is_session_cookie ? is_password_like(value) : is_opaque(value) && !is_uuid(value);
    if (is_secret_cookie && !is_placeholder(value)) {
      findings.push_back({equals_position + 1, end, kCookieRule, name});
      // Most other random cookies are visitor ids.
      if (!is_session_cookie) findings.back().rule.confidence = Confidence::low;
    }
    if (get_char(text, end) != ';') return end;
    position = kBlank.skip(text, end + 1, 4);
  }
}

}  // namespace tl::mask
