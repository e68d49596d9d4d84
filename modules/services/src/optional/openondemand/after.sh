# shellcheck shell=bash disable=SC2154
wait_until_port_used "$host:$port" 300 || clean_up 1
