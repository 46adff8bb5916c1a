#pragma once

#include <string_view>

#include "mask/bindings.hpp"
#include "mask/values.hpp"

namespace tl::mask {

/// Returns whether `value`, a range of `text` that `binding_kind` binds to `name`, is a literal secret.
bool is_secret_value(std::string_view text, const SecretName& name, const CandidateValue& value,
                     BindingKind binding_kind);

}  // namespace tl::mask
