// heddle_stress [PROGRAMS [FIRST_SEED]]: runs random programs on the real dispatchers, and checks the rules on each.

#include "real_stage.hpp"

#include <algorithm>
#include <cstdio>
#include <string>

int main(int argc, char** argv) try {
  constexpr std::uint64_t at_once = 100;
  const std::uint64_t count = argc > 1 ? std::stoull(argv[1]) : 2000;
  const std::uint64_t first = argc > 2 ? std::stoull(argv[2]) : 0;

  for (std::uint64_t done = 0; done < count; done += at_once) {
    stress::real_stage stage(first + done, std::min(at_once, count - done));
    stage.runtime.run([&] { return stage.play(); });
    if (const std::string broken = stage.audit(); !broken.empty()) {
      std::fprintf(stderr, "heddle_stress: %s\n", broken.c_str());
      return 1;
    }
  }
  std::printf("%s programs kept every rule\n", std::to_string(count).c_str());
} catch (const std::logic_error& error) {
  std::fprintf(stderr, "heddle_stress: %s\nusage: heddle_stress [PROGRAMS [FIRST_SEED]]\n", error.what());
  return 2;
}
