// A GLib program whose callback starts a task. In a GTK program the callback would be a button's.

#include "glib_dispatcher.hpp"

#include <heddle/heddle.hpp>

#include <cstdio>

namespace {

struct application {
  GMainLoop* main_loop;
  heddle::scope& jobs;
};

heddle::task<> refresh(GMainLoop* main_loop) {
  std::printf("clicked on %s\n", heddle::thread_name().c_str());
  co_await heddle::with_context(heddle::cpu, [] { std::printf("computed on %s\n", heddle::thread_name().c_str()); });
  std::printf("back on %s\n", heddle::thread_name().c_str());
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
