# shellcheck shell=bash
# Gives a cluster its own cgroups, and each machine a subtree that it sees as the root.

declare -g state
readonly v2_controllers=(cpu cpuset memory pids)
# The v2 controllers that were off at the root until a cluster needed them.
readonly borrowed_controllers=/run/taskworker-borrowed-cgroup-controllers

is_cgroup_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# Prints "CONTROLLERS PATH" for each v1 hierarchy that has controllers.
v1_hierarchies() { sed -n 's/^[0-9]*:\([a-z_,]\+\):/\1 /p' /proc/self/cgroup; }

require_cgroup_controllers() {
  local available controller
  if is_cgroup_v2; then available=$(</sys/fs/cgroup/cgroup.controllers); else available=$(v1_hierarchies); fi
  for controller in "${v2_controllers[@]}"; do
    grep -qw "$controller" <<<"$available" ||
      die "the kubelet needs the cgroup controller '$controller', which this kernel does not offer"
  done
}

delegate_v2_controllers() { echo "${v2_controllers[@]/#/+}" >"$1/cgroup.subtree_control"; }

make_cgroup() {
  mkdir -p "$1"
  # A new v1 cpuset admits no process until it has CPUs and memory.
  if ! is_cgroup_v2 && [[ -e $1/cpuset.cpus ]]; then
    cat "$1/../cpuset.cpus" >"$1/cpuset.cpus"
    cat "$1/../cpuset.mems" >"$1/cpuset.mems"
  fi
}

create_cluster_cgroups() {
  local name=${state##*/} controller hierarchy path
  if is_cgroup_v2; then
    # At the root, because a v2 cgroup with processes, like the caller's, cannot delegate.
    echo "/sys/fs/cgroup/$name" >"$state/cgroups"
    for controller in "${v2_controllers[@]}"; do
      grep -qw "$controller" /sys/fs/cgroup/cgroup.subtree_control ||
        echo "-$controller" >>"$borrowed_controllers"
    done
    delegate_v2_controllers /sys/fs/cgroup
    make_cgroup "/sys/fs/cgroup/$name"
    delegate_v2_controllers "/sys/fs/cgroup/$name"
  else
    while read -r hierarchy path; do
      [[ -d /sys/fs/cgroup/$hierarchy ]] || continue
      # In a container the mount may already start at our own cgroup.
      [[ -d /sys/fs/cgroup/$hierarchy$path ]] || path=/
      path=/sys/fs/cgroup/$hierarchy${path%/}/$name
      echo "$path" >>"$state/cgroups"
      make_cgroup "$path"
    done < <(v1_hierarchies)
  fi
}

remove_cgroup_tree() { [[ ! -d $1 ]] || find "$1" -depth -type d -exec rmdir {} +; }

# remove_cgroups MACHINE: with an empty name, those of the whole cluster.
remove_cgroups() {
  local path
  [[ -e $state/cgroups ]] || return 0
  while read -r path; do
    await "the cgroup $path to empty" remove_cgroup_tree "$path/$1"
  done <"$state/cgroups"
}

# The kernel refuses while another cluster uses them, so the last one down succeeds.
return_borrowed_controllers() {
  [[ -e $borrowed_controllers ]] || return 0
  if paste -sd ' ' "$borrowed_controllers" 2>/dev/null >/sys/fs/cgroup/cgroup.subtree_control; then
    rm "$borrowed_controllers"
  fi
}

join_machine_cgroups() {
  local path
  while read -r path; do
    make_cgroup "$path/$1"
    echo $$ >"$path/$1/cgroup.procs"
  done <"$state/cgroups"
}

# For a machine's PID 1, in its new mount and cgroup namespaces.
mount_own_cgroups() {
  local hierarchy controller
  if is_cgroup_v2; then
    # Mounting cgroup2 from a cgroup namespace leaves the host's mount options as they are.
    umount --lazy /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/init
    echo $$ >/sys/fs/cgroup/init/cgroup.procs
    delegate_v2_controllers /sys/fs/cgroup
  else
    umount --lazy /sys/fs/cgroup
    mount -t tmpfs tmpfs /sys/fs/cgroup
    while IFS=/ read -r _ _ _ _ hierarchy _; do
      mkdir "/sys/fs/cgroup/$hierarchy"
      mount -t cgroup -o "$hierarchy" cgroup "/sys/fs/cgroup/$hierarchy"
      for controller in ${hierarchy//,/ }; do
        [[ -e /sys/fs/cgroup/$controller ]] || ln -s "$hierarchy" "/sys/fs/cgroup/$controller"
      done
    done <"$state/cgroups"
  fi
}
