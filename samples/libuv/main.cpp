// A libuv program that has adopted heddle for one function.

#include "uv_dispatcher.hpp"

#include <heddle/heddle.hpp>

#include <print>

namespace {

/// One of libuv's own requests, awaited. libuv uses `request` until it calls back, and so the task waits for that.
heddle::task<bool> is_directory(uv_loop_t& host, const char* path) {
  uv_fs_t request{};
  heddle::continuation<> waiting;
  request.data = &waiting;
  co_await heddle::from_callback([&](heddle::continuation<> done) {
    waiting = std::move(done);
    const int error = uv_fs_stat(&host, &request, path,
                                 [](uv_fs_t* ended) { static_cast<heddle::continuation<>*>(ended->data)->resume(); });
    if (error != 0) throw std::runtime_error(uv_strerror(error));
  });
  const bool found = request.result == 0 && S_ISDIR(request.statbuf.st_mode);
  uv_fs_req_cleanup(&request);
  co_return found;
}

heddle::task<> work(uv_loop_t& host) {
  const bool found = co_await is_directory(host, ".");
  std::println("asked libuv on {}: {}", heddle::thread_name(), found ? "a directory" : "no directory");
  co_await heddle::with_context(heddle::cpu, [] { std::println("computed on {}", heddle::thread_name()); });
  std::println("back on {}", heddle::thread_name());
  uv_stop(&host);
}

}  // namespace

int main() {
  heddle::set_thread_name("uv-main");
  uv_loop_t& host = *uv_default_loop();
  {
    uv_dispatcher on_uv(host);
    heddle::runtime runtime;
    heddle::owned_scope jobs(runtime, on_uv);
    jobs.launch(work, std::ref(host));
    uv_run(&host, UV_RUN_DEFAULT);

    runtime.root().cancel();
    on_uv.turn_until_ended(runtime.root(), [&] { uv_run(&host, UV_RUN_ONCE); });
  }
  uv_run(&host, UV_RUN_DEFAULT);
  return uv_loop_close(&host);
}
