// Each of these must fail to compile, with a message that names the fix.

#include <heddle/flow/sequential.hpp>

heddle::flow<int> numbers();

void mistake() {
#if defined(FLOW_NOT_COLLECTED)
  numbers();
#elif defined(MAP_TAKES_OTHER_TYPE)
  auto lengths = numbers() | heddle::flows::map([](const char* text) { return *text; });
#endif
}
