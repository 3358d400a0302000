#pragma once

#include <doctest/doctest.h>

#include <string>

inline void check_contains(const std::string& text, const std::string& part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, "no <", part, "> in:\n", text);
}

inline void check_lacks(const std::string& text, const std::string& part) {
  CHECK_MESSAGE(text.find(part) == std::string::npos, "<", part, "> in:\n", text);
}
