#pragma once

#include <heddle/http/router.hpp>

/// The routes of heddle_server. Each shows one thing that heddle does for a request.
heddle::http::router make_routes();
