#!/bin/sh
# Ranks two takes, checks the first, and repairs it from the second, over HTTP. Needs curl and jq.
#
#   sh examples/curl_session.sh shot.mp4 other.mp4 "A bird lands, then flies away" fixed.mp4
set -eu
shot=$1 other=$2 prompt=$3 output=$4

# Start the server, and wait for the line that it prints once it is ready.
private=$(mktemp -d)
mkfifo "$private/ready"
neuse ui --json >"$private/ready" &
trap 'kill $! 2>/dev/null; rm -r "$private"' EXIT
read -r ready <"$private/ready"
api=$(printf %s "$ready" | jq -er .api)

# The token goes into a file, since every user of a machine can read a command's arguments.
printf %s "$ready" | jq -r '"Authorization: Bearer \(.token)"' >"$private/header"
call() {
  path=$1 && shift
  curl --silent --show-error --fail-with-body --noproxy 127.0.0.1 --header "@$private/header" "$api$path" "$@"
}
upload() { call "/v1/videos?name=$(jq -rn --arg path "$1" '$path | split("/") | last | @uri')" -X POST -T - <"$1"; }

shot=$(upload "$shot")
other=$(upload "$other")
body() { jq -n --argjson shot "$shot" --argjson other "$other" --arg prompt "$prompt" "$1"; }

echo "Best first:"
body '{videos: [$shot, $other], $prompt}' | call /v1/rank --json @- | jq -c '.takes[] | {file, satisfied, summary}'

echo "The events of the first take:"
body '{video: $shot, $prompt}' | call /v1/check --json @- | jq -c '.steps[] | {description, answer, at}'

echo "The repair:"
job=$(body '{video: $shot, $prompt, repair: {takes: [$other]}}' | call /v1/jobs --json @- | jq -er .job)
call "/v1/jobs/$job?wait=true" | jq -c '{state, satisfied, summary, error}'
call "/v1/jobs/$job/video" --output "$output"
