# shellcheck shell=bash
# shellcheck disable=SC2154 # state.sh sets the image's name and the settings
# Makes busybox.tar, a busybox image that serves as the pod sandbox and as the test worker.

make_busybox_image() {
  mkdir -p busybox/{bin,tmp}
  chmod 1777 busybox/tmp
  cp "$busybox" busybox/bin/busybox
  "$PWD/busybox/bin/busybox" --install busybox/bin
  pack_image busybox "$image" '{
    "Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap exit TERM INT; sleep 2147483647 & wait"]
  }' >busybox.tar
  rm -r busybox
}
