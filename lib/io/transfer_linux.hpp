#pragma once

// `recv` and `send` without the C library's support for `pthread_cancel`, which costs two atomic operations a call once
// a process has a second thread. Sanitizers get the library's own, through which they see the buffers.

#include <heddle/io/bytes.hpp>

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace heddle::io::detail {

inline ssize_t receive_bytes(int fd, buffer room) noexcept {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return ::recv(fd, room.data(), room.size(), 0);
#else
  return ::syscall(SYS_recvfrom, long{fd}, room.data(), room.size(), 0L, nullptr, nullptr);
#endif
}

inline ssize_t send_bytes(int fd, bytes data) noexcept {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return ::send(fd, data.data(), data.size(), MSG_NOSIGNAL);
#else
  return ::syscall(SYS_sendto, long{fd}, data.data(), data.size(), long{MSG_NOSIGNAL}, nullptr, 0L);
#endif
}

}  // namespace heddle::io::detail
