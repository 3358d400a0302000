#include <heddle/io/pipe.hpp>

#include "system_calls.hpp"

#include <fcntl.h>

namespace heddle::io {

pipe_end::pipe_end(int fd) : descriptor_stream(detail::adopt(fd), detail::descriptor_kind::pipe) {}

task<result<>> pipe_end::end_output() {
  close();
  co_return {};
}

pipe_ends make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) < 0) detail::throw_error(detail::last_error(), "making a pipe");
  detail::unique_fd writer(ends[1]);
  return {pipe_end(ends[0]), pipe_end(writer.release())};
}

}  // namespace heddle::io
