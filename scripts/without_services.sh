#!/usr/bin/env bash
# `without_services.sh apt-get install PACKAGE...`, run as root, installs packages and neither starts nor enables their
# services. Debian would do both. Services that were there stay as they are, and nothing is masked, so
# `systemctl enable --now NAME` turns a new one on.
set -euo pipefail
policy=/usr/sbin/policy-rc.d
saved=$policy.before-hearts

# A console's login is left out, since a machine that later boots with systemd needs it.
enabled_links() {
  find /etc/systemd/system /etc/systemd/user /etc/rc[2-5].d -type l ! -path '*/getty.target.wants/*' \
    \( -path '*.wants/*' -o -path '*.requires/*' -o -path '/etc/rc?.d/S*' \) 2>/dev/null | sort || true
}

restore_policy() {
  if grep -qs HEARTS_INSTALLING "$policy"; then rm "$policy"; fi
  if [ -e "$saved" ] || [ -L "$saved" ]; then mv --no-clobber "$saved" "$policy"; fi
}

# Packages ask this program before they start or stop a service, and status 101 forbids that. It forbids only this
# install, so it does no harm if a kill leaves it behind.
forbid_starts() {
  if [ -e "$policy" ] || [ -L "$policy" ]; then mv "$policy" "$saved"; fi
  cat >"$policy" <<END
#!/bin/sh
[ -z "\$HEARTS_INSTALLING" ] || exit 101
[ ! -x $saved ] || exec $saved "\$@"
END
  chmod 755 "$policy"
}

disable_new_services() {
  local link
  for link in $(comm -13 <(echo "$before") <(enabled_links)); do
    [ -L "$link" ] || continue # update-rc.d changes several links at once.
    echo "Disabling $link" >&2
    case $link in
      /etc/rc*) update-rc.d "${link##*/S[0-9][0-9]}" disable ;;
      *) rm "$link" ;;
    esac
  done
  [ ! -d /run/systemd/system ] || systemctl daemon-reload
}

restore_policy
before=$(enabled_links)
trap 'restore_policy; disable_new_services' EXIT
forbid_starts
HEARTS_INSTALLING=1 "$@"
