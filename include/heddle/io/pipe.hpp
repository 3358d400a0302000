#pragma once

#include <heddle/io/descriptor_stream.hpp>

namespace heddle::io {

/// One end of a pipe or FIFO, or a terminal. To end the stream for the reader, close the writing end or shut it down.
class pipe_end final : public descriptor_stream {
 public:
  /// An end that is closed.
  pipe_end() = default;
  /// Takes over `fd` and stops it blocking, which every process that shares it sees too.
  /// If that fails it closes it and throws `std::system_error`.
  explicit pipe_end(int fd);

 private:
  task<result<>> end_output() override;
};

/// The two ends of a pipe.
struct pipe_ends {
  pipe_end reader;
  pipe_end writer;
};

/// Makes a pipe, which no child process inherits. Throws `std::system_error`. Callable outside a task.
[[nodiscard]] pipe_ends make_pipe();

}  // namespace heddle::io
