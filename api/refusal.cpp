#include "api/refusal.hpp"

#include <optional>

#include "api/limits.hpp"
#include "api/text.hpp"

namespace taskworker::api {
namespace {

constexpr std::string_view kTemplatePath = "spec.template.";

std::optional<std::string_view> text_after(std::string_view text, std::string_view marker) {
  const std::size_t found = text.find(marker);
  if (found == std::string_view::npos) return std::nullopt;
  return text.substr(found + marker.size());
}

bool starts_with_pod_path(std::string_view text) {
  return text.starts_with("spec.") || text.starts_with("metadata.");
}

// `unknown field "spec.a", unknown field "spec.b"`
std::string explain_unknown_fields(std::string_view errors) {
  constexpr std::string_view kMarker = "unknown field \"";
  std::string explained;
  while (const auto rest = text_after(errors, kMarker)) {
    explained.append(errors.substr(0, errors.size() - rest->size())).append(kTemplatePath);
    errors = *rest;
  }
  return explained.append(errors).append("; check the spelling with `kubectl explain pod.spec`");
}

// `json: cannot unmarshal string into Go struct field Container.spec.containers.args of type
// []string`
std::string explain_undecodable(std::string_view error) {
  const auto found = text_after(error, "cannot unmarshal ");
  const auto go_field = text_after(error, " into Go struct field ");
  const auto path = text_after(go_field.value_or(""), ".");
  const auto type = text_after(path.value_or(""), " of type ");
  if (!found || !type) return std::string("spec.template: ").append(error);
  return std::string(kTemplatePath)
      .append(path->substr(0, path->find(' ')))
      .append(": this is of type ")
      .append(found->substr(0, found->find(' ')))
      .append("; make it of type ")
      .append(*type);
}

// `spec.a: Required value`, or `[spec.a: Required value, spec.b: Invalid value: "x, spec.y"]`
std::string explain_invalid_fields(std::string_view errors) {
  if (errors.starts_with('[') && errors.ends_with(']')) {
    errors = errors.substr(1, errors.size() - 2);
  }
  std::string explained;
  bool quoted = false;
  bool escaped = false;
  for (std::size_t index = 0; index < errors.size(); ++index) {
    const bool starts_error = index == 0 || (!quoted && explained.ends_with(", "));
    if (starts_error && starts_with_pod_path(errors.substr(index))) explained += kTemplatePath;
    explained += errors[index];
    if (errors[index] == '"' && !escaped) quoted = !quoted;
    escaped = errors[index] == '\\' && !escaped;
  }
  return explained;
}

std::string explain_unclipped(std::string_view message) {
  if (!message.starts_with("Pod ")) return std::string(message);  // Such as a webhook's.
  if (const auto error = text_after(message, " cannot be handled as a Pod: ")) {
    const auto unknown = text_after(*error, "strict decoding error: ");
    return unknown ? explain_unknown_fields(*unknown) : explain_undecodable(*error);
  }
  return explain_invalid_fields(text_after(message, "\" is invalid: ").value_or(message));
}

}  // namespace

RefusalKind classify_refusal(int code, std::string_view message) {
  using enum RefusalKind;
  if (code == 413 || (message.starts_with("Pod ") && (code == 400 || code == 422))) return Invalid;
  if (code == 409) return NameTaken;
  // What follows these two is the administrator's own text.
  if (message.starts_with("admission webhook ")) return Denied;
  const std::string_view why = text_after(message, " is forbidden: ").value_or("");
  if (why.starts_with("ValidatingAdmissionPolicy ")) return Denied;
  if (code != 403) return code == 400 || code == 422 ? Denied : Unanswered;

  const auto says = [&](std::string_view words) { return why.find(words) != why.npos; };
  const bool limit_range = says(" usage per ") || says(" max limit to request ratio per ");
  if (why.starts_with("violates PodSecurity") || limit_range) return Invalid;
  if (why.starts_with("failed quota: ") && says("must specify ")) return Invalid;
  if (!why.starts_with("exceeded quota: ")) return Denied;
  const std::string_view limited = text_after(why, "limited: ").value_or("");
  const bool counts_finished_pods = text_after(limited, "count/pods=").value_or("0")[0] != '0';
  return counts_finished_pods ? TooManyPods : OverQuota;
}

std::string explain_refusal(std::string_view message) {
  return clip(explain_unclipped(message), kMaxQuote);
}

}  // namespace taskworker::api
