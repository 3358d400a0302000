#pragma once

#include <heddle/dispatchers/foreign_loop.hpp>

#include <glib.h>

/// Runs tasks on whichever thread iterates a GLib main context, such as GTK's. Destroy it on that thread.
class glib_dispatcher final : public heddle::foreign_loop {
 public:
  /// Null stands for the default context.
  explicit glib_dispatcher(GMainContext* host = nullptr) : foreign_loop("glib") {
    static GSourceFuncs functions = [] {
      GSourceFuncs made{};
      made.dispatch = [](GSource* woken, GSourceFunc /*callback*/, gpointer self) -> gboolean {
        // First, so that a wake-up that comes while the steps run is kept.
        g_source_set_ready_time(woken, -1);
        static_cast<glib_dispatcher*>(self)->run_pending();
        return G_SOURCE_CONTINUE;
      };
      return made;
    }();
    source_ = g_source_new(&functions, sizeof(GSource));
    g_source_set_callback(source_, nullptr, this, nullptr);
    // Below drawing, so that busy tasks cannot freeze a window.
    g_source_set_priority(source_, G_PRIORITY_DEFAULT_IDLE);
    // So that other tasks go on while one of them runs a modal dialog.
    g_source_set_can_recurse(source_, TRUE);
    g_source_attach(source_, host);
  }

  ~glib_dispatcher() override {
    detach();
    g_source_destroy(source_);
    g_source_unref(source_);
  }

 private:
  // Any thread may do this, and it wakes the context.
  void wake() noexcept override { g_source_set_ready_time(source_, 0); }

  GSource* source_;
};
