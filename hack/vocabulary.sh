#!/usr/bin/env bash
# Usage: hack/vocabulary.sh
#
# Writes internal/redact/vocabulary.txt: the words in the errors, flags, feature
# gates and configuration fields of kube-apiserver and of what it is built from.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

release=34.3
download() { (cd / && go mod download -json "$1") | sed -n 's/^\t"Dir": "\(.*\)",$/\1/p'; }
required() { go list -m -f '{{.Dir}}' "$1"; }
kubernetes=$(download "k8s.io/kubernetes@v1.$release")
apiserver=$(download "k8s.io/apiserver@v0.$release")
base=$(download "k8s.io/component-base@v0.$release")

sources=(
  "$kubernetes"/{cmd/kube-apiserver,pkg/{controlplane,kubeapiserver,serviceaccount}}
  "$kubernetes"/{pkg/registry/{core/service/*/controller,{core,flowcontrol,rbac,scheduling}/rest},plugin/pkg/admission}
  "$apiserver"/{pkg/{admission,apis,audit,authentication,server,storage/{storagebackend,value},util/webhook},plugin}
  "$base"/{cli,compatibility,featuregate,logs,metrics,tracing}
  "$(required k8s.io/client-go)"/{rest,tools/clientcmd,transport,util/{cert,keyutil}}
  "$(required k8s.io/apimachinery)"/pkg/{api/errors,labels,runtime,util/{net,validation,wait}}
  "$(required go.yaml.in/yaml/v2)" "$(required github.com/spf13/pflag)"
  "$(go env GOROOT)"/src/{crypto/{tls,x509},encoding/{base64,csv,json},net/{url,net.go,http/transport.go},strconv,time}
)
lines() { grep -rhE --include='*.go' --exclude='*_test.go' --exclude='*generated*' --exclude-dir='test*' "$@" | grep -vE '^\s*//'; }

{
  lines 'Err(or)?f?\(|Error\{|errors\.New|Fatal|panic\(|field\.[A-Z]|(fail|set)\w*\(|json:"|Hook(OrDie)?\(|(Plugin|Hook)Name +=|"start-' "${sources[@]}"
  lines -o 'Var\w*\([^"]*"[^"]*"' "${sources[@]}"
  lines 'Feature = "' "$kubernetes/pkg/features" "$apiserver/pkg/features"
  lines '\bfatal\("' "$(go env GOROOT)/src/"{runtime,internal/runtime/maps}
  lines '^\s+[0-9]+: +"' "$(go env GOROOT)/src/syscall/zerrors_linux_amd64.go"
  lines '"' internal/detect/apiserver/{datastore,etcd,panic,startup,storage}.go internal/source/podlog internal/cluster
} | grep -oE '"([^"\\]|\\.)*"' |
  sed -E 's/\\.|%[-+#0-9.]*[a-zA-Z]/ /g; s/([a-z0-9])([A-Z])/\1 \2/g; s/([A-Z])([A-Z][a-z])/\1 \2/g' |
  tr '[:upper:]' '[:lower:]' | tr -cs 'a-z0-9' '\n' | grep -xE '[a-z]{2,20}|[a-z]+[0-9]{1,5}([a-z]+[0-9]?)?' |
  cat - <(grep -v '^#' hack/vocabulary-extra.txt | tr ' ' '\n') | sort -u >internal/redact/vocabulary.txt
