#!/bin/sh
# This script installs a commit of this clone in /opt/hearts, with its systemd units, and makes it the current release.
# It restarts nothing, and a running server keeps the release that it started with. See docs/install.md.
#   install.sh [COMMIT]
set -eu
umask 022  # The server and its uploads must be able to read the code.

clone=$(dirname "$(dirname "$(realpath "$0")")")
commit=$(git -C "$clone" rev-parse --short=12 --verify "${1:-HEAD}^{commit}")
release=/opt/hearts/releases/$commit

if [ ! -e "$release/complete" ]; then
  python3 -m venv --clear "$release"
  git -C "$clone" archive --prefix=source/ "$commit" | tar --extract --directory "$release"
  "$release/bin/pip" install --quiet "$release/source[fast]"
  touch "$release/complete"
fi

if current=$(readlink /opt/hearts/current) && [ "$current" != "$release" ]; then
  basename "$current" >/opt/hearts/previous
fi
ln --symbolic --force --no-dereference "$release" /opt/hearts/current
ln --symbolic --force /opt/hearts/current/bin/hearts /usr/local/bin/hearts
install --mode 644 "$release"/source/deploy/*.service "$release"/source/deploy/*.timer /etc/systemd/system
systemctl daemon-reload
echo "The current release is $commit. A running server changes to it with: systemctl restart hearts"
