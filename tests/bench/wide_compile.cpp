// How long a file with one small task takes to compile.

#include "harness.hpp"

namespace {

bench::row compiling(const std::string& name, const std::string& flags, const std::string& file) {
  const std::string command = COMPILE_COMMAND " " + flags + " '" BENCH_DIR "/" + file + "'";
  return {name, "ms", [command] {
            return bench::milliseconds([&] { bench::verify(std::system(command.c_str()) == 0, "it compiles"); });
          }};
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<bench::row> rows;
  for (const std::string level : {"O0", "O2"}) {
    const std::string name = "compile_" + level;
    rows.push_back(compiling(name, "-" + level, "one_task.cpp"));
    rows.push_back(compiling(name + "/asio_headers_needed", "-" + level, "peers/asio_one_task.cpp"));
    rows.push_back(
        compiling(name + "/asio.hpp", "-include utility -include asio.hpp -" + level, "peers/asio_one_task.cpp"));
  }
  return bench::run(argc, argv, rows);
}
