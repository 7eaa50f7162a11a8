# shellcheck shell=bash
# shellcheck disable=SC2154 # state.sh sets the addresses and settings
# The cluster's network, etcd, API server, controller manager and scheduler.

make_network() {
  ip link set lo up
  ip link add control type bridge
  ip address add "$node_ip/32" dev control
  # This is also the `kubernetes` Service's address, so pods reach it without kube-proxy.
  ip address add "$api_ip/32" dev control
  ip link set control up
}

daemon() {
  setsid "$@" &>>"logs/$1.log" </dev/null &
  echo $! >"$1.pid"
}

start_etcd() {
  mkdir etcd
  mount -t tmpfs -o mode=700 tmpfs etcd
  # As a variable, because versions that lack this setting would refuse the flag.
  ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL=1s daemon etcd --data-dir etcd \
    --heartbeat-interval 20 --election-timeout 100 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  # The API server would wait a second or more before it tried again.
  await_from $! etcd curl --disable --fail --noproxy '*' --max-time 5 http://127.0.0.1:2379/health
}

start_apiserver() {
  daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port 443 \
    --advertise-address "$node_ip" --service-cluster-ip-range "$service_range" \
    --tls-cert-file pki/apiserver.crt --tls-private-key-file pki/apiserver.key \
    --client-ca-file pki/ca.crt --token-auth-file pki/tokens.csv --authorization-mode Node,RBAC \
    --allow-privileged --kubelet-preferred-address-types InternalIP \
    --service-account-key-file pki/service-accounts.key \
    --service-account-signing-key-file pki/service-accounts.key \
    --service-account-issuer https://kubernetes.default.svc
  (await_from $! "the API server" api /readyz) || die "$(tail -n 3 logs/kube-apiserver.log)"
}

start_controllers() {
  local common=(--kubeconfig kubeconfig-inside --leader-elect=false --secure-port 0
    --kube-api-qps 1000 --kube-api-burst 2000)
  daemon kube-controller-manager "${common[@]}" --controllers "$controllers" \
    --node-monitor-grace-period 15s --node-monitor-period 1s --node-eviction-rate 100 \
    --pvclaimbinder-sync-period 1s --root-ca-file pki/ca.crt \
    --flex-volume-plugin-dir volume-plugins \
    --service-account-private-key-file pki/service-accounts.key
  daemon kube-scheduler "${common[@]}"
}

port_is_free() { [[ -z $(ss --no-header --listening --tcp --numeric "sport = :$1") ]]; }

restart_apiserver() {
  kill_and_await "$(<kube-apiserver.pid)"
  await "port 443 to be free" port_is_free 443
  start_apiserver
}
