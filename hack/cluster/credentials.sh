# shellcheck shell=bash
# shellcheck disable=SC2154 # state.sh sets the addresses and settings
# A cluster's certificates, its administrator's token and its kubeconfigs.

# certificate NAME SUBJECT OPENSSL_OPTION...
certificate() {
  quietly openssl req -config /dev/null -x509 -days 365 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -noenc -keyout "pki/$1.key" -out "pki/$1.crt" -subj "$2" "${@:3}"
}

# print_kubeconfig SERVER
print_kubeconfig() {
  jq -n --arg server "$1" --arg name "${state##*/}" --rawfile ca pki/ca.crt --rawfile token pki/token '{
    apiVersion: "v1", kind: "Config", "current-context": $name,
    clusters: [{name: $name, cluster: {server: $server, "certificate-authority-data": ($ca | @base64)}}],
    users: [{name: "admin", user: {token: $token}}],
    contexts: [{name: $name, context: {cluster: $name, user: "admin"}}]}'
}

make_credentials() (
  umask 077
  mkdir pki kubectl-cache
  local signed=(-CA pki/ca.crt -CAkey pki/ca.key -addext authorityKeyIdentifier=keyid)
  certificate ca /CN=taskworker-cluster -addext basicConstraints=critical,CA:TRUE \
    -addext keyUsage=critical,keyCertSign -addext subjectKeyIdentifier=hash
  certificate apiserver /CN=kube-apiserver "${signed[@]}" -addext \
    "subjectAltName=IP:127.0.0.1,IP:$api_ip,IP:$node_ip,DNS:localhost,DNS:kubernetes.default.svc"
  certificate admin /O=system:masters/CN=admin "${signed[@]}" -addext extendedKeyUsage=clientAuth
  openssl ecparam -name prime256v1 -genkey -noout -out pki/service-accounts.key
  openssl rand -hex 16 | tr -d '\n' >pki/token
  echo "$(<pki/token),admin,admin,system:masters" >pki/tokens.csv
  echo "Authorization: Bearer $(<pki/token)" >pki/header
  print_kubeconfig "https://127.0.0.1:$(<port)" >kubeconfig
  print_kubeconfig "https://$api_ip" >kubeconfig-inside
  chown -R "$owner" pki kubectl-cache kubeconfig kubeconfig-inside
)

# api PATH [CURL_OPTION...]
api() {
  curl --disable --silent --fail --noproxy '*' --max-time 5 --cacert "$state/pki/ca.crt" \
    --header "@$state/pki/header" "https://$api_ip$1" "${@:2}"
}
