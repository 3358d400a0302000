#pragma once

// Flows with all their sources, operators and collectors, which are in the namespace `heddle::flows`.

#include <heddle/flow/collectors.hpp>
#include <heddle/flow/combining.hpp>
#include <heddle/flow/concurrent.hpp>
#include <heddle/flow/flow.hpp>
#include <heddle/flow/recovery.hpp>
#include <heddle/flow/sequential.hpp>
#include <heddle/flow/shared_flow.hpp>
#include <heddle/flow/sources.hpp>
#include <heddle/flow/state_flow.hpp>
#include <heddle/flow/timing.hpp>
