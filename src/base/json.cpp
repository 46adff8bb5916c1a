#include "base/json.hpp"

#include <simdjson.h>

#include <bit>
#include <charconv>
#include <new>

#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace tl::json {
namespace {

namespace dom = simdjson::dom;

static_assert(Parser::kPaddingBytes >= simdjson::SIMDJSON_PADDING);

template <class Handle>
TapePosition to_position(Handle handle) {
  return std::bit_cast<TapePosition>(handle);
}

Value to_value(simdjson::simdjson_result<dom::element> result) {
  return result.error() != simdjson::SUCCESS ? Value() : Value(to_position(result.value_unsafe()));
}

template <class T>
std::optional<T> get_as(TapePosition position) {
  T value{};
  if (position[0] == 0 || std::bit_cast<dom::element>(position).get(value) != simdjson::SUCCESS)
    return std::nullopt;
  return value;
}

// Returns the code unit of the `\uXXXX` escape at the start of `text`, or 0 if there is none.
unsigned parse_unicode_escape(std::string_view text) {
  unsigned code_unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u")) std::from_chars(&text[2], text.data() + 6, code_unit, 16);
  return code_unit;
}

std::string repair_encoding(std::string_view input) {
  std::string text = to_valid_utf8(input);
  for (std::size_t offset = text.find('\\'); offset != std::string::npos;
       offset = text.find('\\', offset + 2)) {
    const std::string_view remaining = std::string_view(text).substr(offset);
    const unsigned code_unit = parse_unicode_escape(remaining);
    if ((code_unit & 0xF800) != 0xD800) continue;
    if (code_unit < 0xDC00 && (parse_unicode_escape(remaining.substr(6)) & 0xFC00) == 0xDC00) {
      offset += 6;
    } else {
      text.replace(offset + 2, 4, "fffd");
    }
  }
  return text;
}

}  // namespace

Type Value::get_type() const {
  if (position_[0] == 0) return Type::missing;
  switch (std::bit_cast<dom::element>(position_).type()) {
    case dom::element_type::ARRAY: return Type::array;
    case dom::element_type::OBJECT: return Type::object;
    case dom::element_type::STRING: return Type::string;
    case dom::element_type::BOOL: return Type::boolean;
    case dom::element_type::NULL_VALUE: return Type::null;
    default: return Type::number;
  }
}

Value Value::operator[](std::string_view key) const {
  const auto object = get_as<dom::object>(position_);
  return object ? to_value(object->at_key(key)) : Value();
}

Value Value::at(std::size_t index) const {
  const auto array = get_as<dom::array>(position_);
  return array ? to_value(array->at(index)) : Value();
}

Range<Value> Value::get_items() const {
  const auto array = get_as<dom::array>(position_);
  return array ? Range<Value>(to_position(array->begin()), to_position(array->end())) : Range<Value>();
}

Range<Member> Value::get_members() const {
  const auto object = get_as<dom::object>(position_);
  return object ? Range<Member>(to_position(object->begin()), to_position(object->end())) : Range<Member>();
}

std::size_t Value::size() const {
  if (const auto array = get_as<dom::array>(position_)) return array->size();
  const auto object = get_as<dom::object>(position_);
  return object ? object->size() : 0;
}

std::string_view Value::get_text() const {
  return get_as<std::string_view>(position_).value_or(std::string_view());
}
double Value::get_number() const { return get_as<double>(position_).value_or(0); }
bool Value::is_true() const { return get_as<bool>(position_).value_or(false); }

std::int64_t Value::get_integer() const {
  if (const auto exact_integer = get_as<std::int64_t>(position_)) return *exact_integer;
  return static_cast<std::int64_t>(std::clamp(get_number(), -9e18, 9e18));
}

std::optional<Millis> Value::get_time() const {
  if (const auto iso_time_ms = parse_time(get_text())) return iso_time_ms;
  const Millis epoch_ms = is_number() ? get_integer() : parse_integer(get_text()).value_or(-1);
  return epoch_ms >= 0 && epoch_ms <= kMaxTime ? std::optional(epoch_ms) : std::nullopt;
}

void Value::append_to(std::string& out) const {
  switch (get_type()) {
    case Type::missing: out += "null"; break;
    case Type::string: append_string(out, get_text()); break;
    case Type::array:
      out += '[';
      for (const Value item : get_items()) {
        item.append_to(out);
        out += ',';
      }
      close_list(out, ']');
      break;
    case Type::object:
      out += '{';
      for (const auto [key, value] : get_members()) {
        append_string(out, key);
        out += ':';
        value.append_to(out);
        out += ',';
      }
      close_list(out, '}');
      break;
    default:
      if (const auto exact_integer = get_as<std::int64_t>(position_)) {
        append_integer(out, *exact_integer);
      } else {
        out += simdjson::minify(std::bit_cast<dom::element>(position_));
      }
  }
}

std::string Value::serialize() const {
  std::string out;
  append_to(out);
  return out;
}

template <class Item>
Item Range<Item>::operator*() const {
  if constexpr (std::is_same_v<Item, Value>) {
    return Value(to_position(*std::bit_cast<dom::array::iterator>(next_)));
  } else {
    const auto member = std::bit_cast<dom::object::iterator>(next_);
    return {member.key(), Value(to_position(member.value()))};
  }
}

template <class Item>
Range<Item>& Range<Item>::operator++() {
  using Iterator =
      std::conditional_t<std::is_same_v<Item, Value>, dom::array::iterator, dom::object::iterator>;
  auto iterator = std::bit_cast<Iterator>(next_);
  next_ = to_position(++iterator);
  return *this;
}

template class Range<Value>;
template class Range<Member>;

struct Parser::State {
  static dom::parser make_parser() {
    dom::parser new_parser;
    new_parser.number_as_string(true);
    return new_parser;
  }

  dom::parser parser = make_parser();
  simdjson::error_code error = simdjson::SUCCESS;

  enum class Padding { absent, present };

  Value parse(std::string_view text, Padding padding) {
    // Overallocate, so that a sequence of increasingly long lines does not reallocate for each line.
    if (text.size() > parser.capacity()) {
      error = parser.allocate(std::min(text.size() * 2, text.size() + (1 << 20)));
      throw_if_out_of_memory();
    }
    auto root = parser.parse(text.data() != nullptr ? text.data() : "", text.size(),
                             padding == Padding::absent || text.empty());
    if (root.error() == simdjson::UTF8_ERROR || root.error() == simdjson::STRING_ERROR) {
      const std::string repaired_text = repair_encoding(text);
      root = parser.parse(repaired_text.data(), repaired_text.size(), true);
    }
    error = root.error();
    throw_if_out_of_memory();
    return to_value(root);
  }

  void throw_if_out_of_memory() {
    if (error != simdjson::MEMALLOC) return;
    parser = make_parser();  // Frees the buffers that were allocated before the failure.
    throw std::bad_alloc();
  }
};

Parser::Parser() : state_(std::make_unique<State>()) {}
Parser::Parser(Parser&&) noexcept = default;
Parser& Parser::operator=(Parser&&) noexcept = default;
Parser::~Parser() = default;

Value Parser::parse(std::string_view text) { return state_->parse(text, State::Padding::absent); }
Value Parser::parse_padded(std::string_view text) { return state_->parse(text, State::Padding::present); }
std::string_view Parser::get_error() const { return simdjson::error_message(state_->error); }

}  // namespace tl::json
