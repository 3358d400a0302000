// A GLib program whose callback starts a task. In a GTK program the callback would be a button's.

#include "glib_dispatcher.hpp"

#include <heddle/heddle.hpp>

#include <print>

namespace {

struct application {
  GMainLoop* main_loop;
  heddle::scope& jobs;
};

heddle::task<> refresh(GMainLoop* main_loop) {
  std::println("clicked on {}", heddle::thread_name());
  co_await heddle::with_context(heddle::cpu, [] { std::println("computed on {}", heddle::thread_name()); });
  std::println("back on {}", heddle::thread_name());
  g_main_loop_quit(main_loop);
}

gboolean on_click(gpointer data) {
  const auto& app = *static_cast<application*>(data);
  app.jobs.launch(refresh, app.main_loop);
  return G_SOURCE_REMOVE;
}

}  // namespace

int main() {
  heddle::set_thread_name("glib-main");
  glib_dispatcher on_glib;
  heddle::runtime runtime;
  heddle::owned_scope jobs(runtime, on_glib);

  application app{g_main_loop_new(nullptr, FALSE), jobs};
  g_idle_add(on_click, &app);
  g_main_loop_run(app.main_loop);

  runtime.root().cancel();
  on_glib.turn_until_ended(runtime.root(), [] { g_main_context_iteration(nullptr, TRUE); });
  g_main_loop_unref(app.main_loop);
}
