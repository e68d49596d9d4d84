# shellcheck shell=sh
# Starts a session of the node binary, which it asks for when the host lacks it.
# The arguments are the cache's folder, and the hashes of the builds.
first=$1
second=~root/.cache/muster
shift
for cache in "$first" "$second"; do
  for hash; do
    [ ! -x "$cache/node-$hash" ] || exec "$cache/node-$hash" --session
  done
done
set -e
echo
echo "muster-needs $(uname -m)"
read -r hash size
for cache in "$first" "$second" ""; do
  [ -n "$cache" ] || { echo "No folder takes a program; set muster_cache_dir to one that does." >&2; exit 1; }
  new=$(umask 077 && mkdir -p "$cache" && mktemp "$cache/new-XXXXXX") || continue
  chmod 700 "$new"
  [ ! -x "$new" ] || break
  rm "$new"
done
trap 'rm -f "$new"' EXIT
head -c "$size" >"$new"
case $(sha256sum <"$new") in "$hash"*) ;; *) echo "The node binary was damaged on its way." >&2; exit 1 ;; esac
mv -f "$new" "$cache/node-$hash"
find "$cache" -maxdepth 1 -name 'node-*' ! -name "node-$hash" -mmin +60 -delete
exec "$cache/node-$hash" --session
