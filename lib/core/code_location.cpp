#include <heddle/code_location.hpp>

#include <heddle/owned_scope.hpp>

#include "job_extras.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

namespace heddle {

namespace {

using std::string_view;

void replace_all(std::string& text, string_view from, string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

/// Takes a signature as Clang, GCC or the demangler spells it.
std::string shorten(string_view signature) {
  std::string text(signature.substr(0, signature.find(" [")));
  for (const string_view unnamed : {"(anonymous namespace)::", "{anonymous}::"}) replace_all(text, unnamed, "");
  replace_all(text, "(lambda)::operator()", "lambda");
  replace_all(text, "<lambda", "lambda<");
  replace_all(text, "{lambda", "lambda{");
  replace_all(text, "$_", "lambda#");

  std::string bare;
  int depth = 0;
  for (const char character : text) {
    if (character == '(' || character == '<' || character == '{') ++depth;
    if (depth == 0) bare += character;
    if (depth != 0 && (character == ')' || character == '>' || character == '}')) --depth;
  }
  for (const string_view qualifier : {" const", " mutable", " static", " &&", " &"}) {
    replace_all(bare, std::string(qualifier) + "::", "::");
    if (bare.ends_with(qualifier)) bare.resize(bare.size() - qualifier.size());
  }
  replace_all(bare, "::operator::", "::");
  replace_all(bare, "lambda::operator", "lambda");
  if (bare.ends_with("::operator")) bare += "()";
  // The type of a function pointer has no name in it.
  return bare.empty() || bare.back() == ' ' ? std::string(signature) : bare.substr(bare.rfind(' ') + 1);
}

}  // namespace

bool inside_heddle(std::source_location place) noexcept {
  constexpr string_view here = __FILE__;
  constexpr string_view root = here.substr(0, here.rfind("lib/core/"));
  const string_view file = place.file_name();
  if (file.contains("include/heddle/")) return true;
  return file.starts_with(root) &&
         (file.substr(root.size()).starts_with("lib/") || file.substr(root.size()).starts_with("dispatchers/")) &&
         string_view(place.function_name()).contains("heddle::");
}

std::string short_function_name(std::source_location place) { return shorten(place.function_name()); }

std::string describe(std::source_location place) {
  const string_view signature = place.function_name();
  const std::size_t arguments = inside_heddle(place) ? signature.find(" [") : string_view::npos;
  return shorten(signature) + std::string(signature.substr(std::min(arguments, signature.size()))) + " at " +
         place.file_name() + ":" + std::to_string(place.line());
}

std::source_location innermost_own(std::span<const std::source_location> stack) noexcept {
  for (const std::source_location& place : stack) {
    if (place.line() != 0 && !inside_heddle(place)) return place;
  }
  return stack.empty() ? std::source_location() : stack.front();
}

std::string job_title(std::source_location origin, const std::type_info& callable,
                      std::span<const std::source_location> stack) {
  if (origin.line() != 0 && !inside_heddle(origin)) return short_function_name(origin);
  for (auto place = stack.rbegin(); place != stack.rend(); ++place) {
    if (place->line() != 0 && !inside_heddle(*place)) return short_function_name(*place);
  }
  if (origin.line() != 0) {
    std::string title = short_function_name(origin);
    for (const string_view noise : {"heddle::", "detail::", "::operator()"}) replace_all(title, noise, "");
    return title;
  }
  if (callable == typeid(environment)) return "runtime";
  if (callable == typeid(owned_scope)) return "owned_scope";
  const std::string type = detail::function_name(origin, callable);
  return type.find_first_of("(<$") == std::string::npos ? type : shorten(type);
}

}  // namespace heddle
