# shellcheck shell=bash
# shellcheck disable=SC2154 # state.sh sets the image's name and the settings
# Makes busybox.tar, a busybox image that serves as the pod sandbox and as the test worker.

make_busybox_image() (
  mkdir -p busybox/root/{bin,tmp} && cd busybox || exit
  chmod 1777 root/tmp
  cp "$busybox" root/bin/busybox
  "$PWD/root/bin/busybox" --install root/bin
  tar -C root -cf layer.tar .
  jq -n --arg layer "sha256:$(sha256sum layer.tar | cut -d' ' -f1)" --arg arch "$(go_architecture)" '{
    architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
    config: {Env: ["PATH=/bin"], Cmd: ["sh", "-c", "trap exit TERM INT; sleep 2147483647 & wait"]}
  }' >config.json
  jq -n --arg image "$image" '[{Config: "config.json", RepoTags: [$image], Layers: ["layer.tar"]}]' \
    >manifest.json
  tar -cf ../busybox.tar layer.tar config.json manifest.json
  rm -r ../busybox
)
