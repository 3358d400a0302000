#include <heddle/errors.hpp>

namespace heddle {

timeout_error::timeout_error() : std::runtime_error("heddle: timed out") {}

cancelled_error::cancelled_error() : std::runtime_error("heddle: the work was cancelled, so it has no result") {}

dropped_continuation::dropped_continuation()
    : std::runtime_error("heddle: the continuation was dropped unused: call resume or fail on one of its copies") {}

}  // namespace heddle
