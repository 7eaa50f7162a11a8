# shellcheck shell=bash
# Makes container images with no Docker.

# pack_image FOLDER NAME CONFIG: prints an image whose one layer is FOLDER, as `docker save` would.
# CONFIG is JSON, such as {"User": "65532"}.
pack_image() (
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  tar -C "$1" --owner 0 --group 0 --numeric-owner --sort name --mtime @0 -cf "$work/layer.tar" .
  cd "$work" || exit
  jq -n --arg layer "sha256:$(sha256sum layer.tar | cut -d' ' -f1)" \
    --arg arch "$(go_architecture)" --argjson config "$3" \
    '{architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]}, $config}' \
    >config.json
  jq -n --arg name "$2" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' \
    >manifest.json
  tar -cf - layer.tar config.json manifest.json
)
