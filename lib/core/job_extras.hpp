#pragma once

#include <heddle/failure.hpp>
#include <heddle/job.hpp>

#include <memory>
#include <stop_token>

namespace heddle::detail {

/// Behind the stop token of a block or job. Cancellation takes it over, and requests the stop once it holds no lock.
struct stop_request : pooled {
  std::stop_source source;
  stop_request* next = nullptr;
};

/// A failure, with all that it takes to report it after its job and runtime have gone.
struct failure_report {
  /// Names `failed`, which must not have ended, by `function` if that is known and it has no name.
  failure_report(std::exception_ptr error, const job_core& failed, std::source_location function = {});
  void send() const noexcept;

  unhandled_failure failure;
  std::shared_ptr<const error_handler> handler;
};

/// Sends a report at once. If there is no memory to describe the job, it sends the failure alone.
void report(const std::exception_ptr& error, const job_core& failed, std::source_location function = {}) noexcept;

/// A job's name, or else its function. The caller is the job, or a descendant, or holds its lock.
std::string label(const job_core& of);

job_state public_state(const job_core& of) noexcept;

std::string function_name(std::source_location origin, const std::type_info& callable);

/// The fields that most jobs never need. They are under the job's lock.
struct job_extras : pooled {
  intrusive_list<job_listener> listeners;
  stop_request* stop = nullptr;
  std::exception_ptr failure;                  ///< For whoever awaits the result.
  std::unique_ptr<failure_report> unobserved;  ///< To send if nobody does.
  bool result_taken = false;
  bool result_given_up = false;
};

}  // namespace heddle::detail
