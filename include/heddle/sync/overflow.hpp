#pragma once

#include <cstdint>

namespace heddle {

/// What a send does when the buffer is full.
enum class overflow : std::uint8_t {
  wait,         ///< It waits for room.
  drop_oldest,  ///< The oldest buffered item is dropped to make room.
  drop_newest   ///< The item being sent is dropped.
};

}  // namespace heddle
