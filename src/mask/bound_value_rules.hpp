#pragma once

#include <string_view>

#include "mask/bindings.hpp"
#include "mask/findings.hpp"
#include "mask/values.hpp"

namespace tl::mask {

/// Returns the rule, with its confidence, for the secret `value` that `binding_kind` binds to `name`.
MaskRule select_rule(std::string_view text, const SecretName& name, const CandidateValue& value,
                     BindingKind binding_kind);

}  // namespace tl::mask
