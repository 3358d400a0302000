#!/usr/bin/env bash
# usage: demo.sh PATH_TO_HEDDLE_SERVER
# Starts the sample server on a free port, shows three things that heddle does, and exits 0 only if each held.
set -euo pipefail

fail() {
  echo "demo: FAILED: $*" >&2
  exit 1
}

output=$(mktemp)
client=
"${1:?usage: demo.sh PATH_TO_HEDDLE_SERVER}" --port 0 >"$output" &
server=$!
trap 'kill $server $client 2>/dev/null || true; rm -f "$output"' EXIT

# Runs a command until it succeeds. The 30 s allowed are well short of the minute that the sleeping children ask for.
eventually() {
  local deadline=$((SECONDS + 30))
  until "$@"; do
    kill -0 "$server" 2>/dev/null || fail "the server has exited"
    ((SECONDS < deadline)) || return 1
    sleep 0.05
  done
}

curl=(curl --disable --silent --show-error --noproxy '*')
get() { "${curl[@]}" --max-time 30 "${@:2}" "$url$1"; }
sleepers_are() { [[ $(get /stats) == "{\"sleepers\":$1}" ]]; }

eventually grep -q '^listening on ' "$output" || fail "the server did not start"
url=$(sed -n 's/^listening on //p' "$output")
echo "heddle_server is listening on $url"

echo
echo "1. A request hops to the CPU and blocking pools, and always comes back to its own loop thread."
echo "   \$ curl -H 'X-Request-Id: demo-1' $url/hops"
hops=$(get /hops --fail --header 'X-Request-Id: demo-1')
declare -A thread_of
while read -r step thread id; do
  printf '   %-16s %-20s %s\n' "$step" "$thread" "$id"
  [[ $id == demo-1 ]] || fail "the request's id was lost at $step"
  thread_of[$step]=$thread
done <<<"$hops"
home=${thread_of[start]:?the answer has no first step}
for step in after_timer after_cpu after_blocking after_callback; do
  [[ ${thread_of[$step]:-} == "$home" ]] || fail "$step did not run on $home"
done
for step in cpu blocking; do
  [[ ${thread_of[$step]:-$home} != "$home" ]] || fail "$step did not leave the loop"
done

echo
echo "2. One child sleeps for a minute and another throws. The failure cancels the sleeper."
echo "   \$ curl $url/fail"
answer=$(get /fail --output /dev/null --write-out '%{http_code} after %{time_total} s')
echo "   $answer, and /stats says $(get /stats)"
[[ $answer == 500* ]] || fail "the answer should be 500"
sleepers_are 0 || fail "the sleeping child outlived its request"

echo
echo "3. A request launches three children that sleep for a minute. Its client hangs up, which cancels them all."
echo "   \$ curl '$url/sleep?ms=60000&children=3' &"
"${curl[@]}" "$url/sleep?ms=60000&children=3" &
client=$!
eventually sleepers_are 3 || fail "the children did not start"
echo "   while the client waits, /stats says $(get /stats)"
kill "$client"
wait "$client" 2>/dev/null || true
client=
eventually sleepers_are 0 || fail "the children outlived their client"
echo "   once it has gone,       /stats says $(get /stats)"

kill -TERM "$server"
wait "$server" || fail "the server exited with status $?"
server=
echo
echo "All three held, and the server drained and exited. ./dev serve keeps it running."
