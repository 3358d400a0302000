#pragma once

// All that application code needs, and no header of Asio or spdlog. I/O, HTTP and observation have their own headers.

#include <heddle/callback.hpp>
#include <heddle/cancellation.hpp>
#include <heddle/context.hpp>
#include <heddle/detail/advice.hpp>
#include <heddle/errors.hpp>
#include <heddle/job.hpp>
#include <heddle/on_exit.hpp>
#include <heddle/owned_scope.hpp>
#include <heddle/scope.hpp>
#include <heddle/task.hpp>
#include <heddle/time.hpp>
#include <heddle/when_all.hpp>
#include <heddle/when_any.hpp>
#include <heddle/with_context.hpp>

#include <heddle/sync/channel.hpp>
#include <heddle/sync/condition_variable.hpp>
#include <heddle/sync/event.hpp>
#include <heddle/sync/latch.hpp>
#include <heddle/sync/loop_local.hpp>
#include <heddle/sync/mutex.hpp>
#include <heddle/sync/resource_pool.hpp>
#include <heddle/sync/retry.hpp>
#include <heddle/sync/select.hpp>
#include <heddle/sync/semaphore.hpp>
#include <heddle/sync/shared_result.hpp>
#include <heddle/sync/ticker.hpp>

#include <heddle/dispatchers/abandonable.hpp>
#include <heddle/dispatchers/blocking_pool.hpp>
#include <heddle/dispatchers/cpu_pool.hpp>
#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/dispatchers/limited.hpp>
#include <heddle/dispatchers/loop_callbacks.hpp>
#include <heddle/dispatchers/loop_group.hpp>
#include <heddle/dispatchers/runtime.hpp>
