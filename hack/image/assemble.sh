#!/usr/bin/env bash
# Usage: assemble.sh PROGRAMS ROOT
#
# Fills ROOT with all that the image holds: the programs in the folder PROGRAMS, the libraries that
# they load on this system, and those libraries' licences and package records.
set -euo pipefail
programs=${1:?} root=${2:?}
umask 022

# With a merged /usr, dpkg may know a file by either of its names.
package_of() {
  local file
  file=$(readlink -f "$1")
  { dpkg-query --search "$file" || dpkg-query --search "${file#/usr}"; } 2>/dev/null |
    sed -n '/^diversion/!{s/: .*//p;q}'
}

# Vulnerability scanners read these, as they do in distroless images.
record_package() {
  local name=${1%:*}
  mkdir -p "$root/var/lib/dpkg/status.d"
  dpkg-query --status "$1" >"$root/var/lib/dpkg/status.d/$name"
  [[ ! -e /usr/share/doc/$name/copyright ]] ||
    install -D -m 644 "/usr/share/doc/$name/copyright" "$root/usr/share/doc/$name/copyright"
}

install -D --strip -t "$root/usr/bin" "$programs"/{taskworker-{controller,agent,run},kubectl-taskworker}
install -D -m 644 /etc/os-release "$root/etc/os-release"

loaded=$(ldd "$root"/usr/bin/{taskworker-{controller,agent},kubectl-taskworker})
if grep 'not found' <<<"$loaded" >&2; then exit 1; fi
grep -oP '/\S+(?= \(0x)' <<<"$loaded" | sort -u | while read -r library; do
  install -D "$library" "$root$library"
  if package=$(package_of "$library"); then record_package "$package"; fi
done

# iconv loads these when it meets a file that was saved as UTF-16 or UTF-32.
for module in /usr/lib{,64,/*-linux-gnu*}/gconv/{gconv-modules,UTF-16.so,UTF-32.so}; do
  [[ ! -e $module ]] || install -D -m 644 "$module" "$root$module"
done
