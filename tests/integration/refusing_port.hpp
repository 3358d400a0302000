#pragma once

#include <heddle/io/endpoint.hpp>

#include <doctest/doctest.h>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

/// A loopback port that is held and not listened on, so that connections are refused and no other test can take it.
struct refusing_port {
  refusing_port() {
    sockaddr_in local{};
    local.sin_family = AF_INET;
    local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof local;
    REQUIRE(::bind(fd, reinterpret_cast<sockaddr*>(&local), size) == 0);
    REQUIRE(::getsockname(fd, reinterpret_cast<sockaddr*>(&local), &size) == 0);
    address = heddle::io::endpoint::loopback(ntohs(local.sin_port));
  }
  refusing_port(const refusing_port&) = delete;
  refusing_port& operator=(const refusing_port&) = delete;
  ~refusing_port() { ::close(fd); }

  int fd = ::socket(AF_INET, SOCK_STREAM, 0);
  heddle::io::endpoint address;
};
