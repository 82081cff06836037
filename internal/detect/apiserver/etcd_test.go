package apiserver_test

import (
	"fmt"
	"testing"
)

func etcdClient(err string) line {
	return raw(`{"level":"warn","ts":"2027-01-02T05:00:00.000Z","logger":"etcd-client","caller":"v3/retry_interceptor.go:62",` +
		`"msg":"retrying of unary invoker failed","target":"etcd-endpoints://0xc000/127.0.0.1:2379","attempt":0,"error":"rpc error: code = ` + err + `"}`)
}

func dialFailed(address, err string) line {
	return printf("W logging.go", fmt.Sprintf(`[core] [Channel #1 SubChannel #2]grpc: addrConn.createTransport failed to connect to `+
		`{Addr: %q, ServerName: "localhost", }. Err: connection error: desc = "transport: %s"`, address, err))
}

const (
	refusedDial = "Error while dialing: dial tcp 127.0.0.1:2379: connect: connection refused"
	atEndpoint  = "EtcdError 127.0.0.1:2379 "
)

func TestTheEtcdClientsErrors(t *testing.T) {
	for err, want := range map[string]string{
		"DeadlineExceeded desc = context deadline exceeded":                        atEndpoint + "Timeout",
		"Unavailable desc = etcdserver: request timed out":                         atEndpoint + "Timeout",
		"Unavailable desc = etcdserver: no leader":                                 atEndpoint + "NoLeader",
		"Unavailable desc = etcdserver: leader changed":                            atEndpoint + "NoLeader",
		"ResourceExhausted desc = etcdserver: mvcc: database space exceeded":       atEndpoint + "QuotaExceeded",
		"ResourceExhausted desc = etcdserver: too many requests":                   atEndpoint + "Other",
		"DeadlineExceeded desc = latest balancer error: " + refusedDial:            atEndpoint + "Unreachable",
		"Unavailable desc = error reading from server: EOF":                        atEndpoint + "Unreachable",
		"Unknown desc = exec (try: 500): database is locked":                       atEndpoint + "DatastoreFailed",
		"Canceled desc = context canceled":                                         "",
		"OutOfRange desc = etcdserver: mvcc: required revision has been compacted": "",
		"InvalidArgument desc = etcdserver: request is too large":                  "ObjectTooLarge unknown WriteTooLarge",
		"ResourceExhausted desc = trying to send message larger than max":          "",
		"NotFound desc = etcdserver: requested lease not found":                    "",
		"Unimplemented desc = unknown service etcdserverpb.Maintenance":            "",
	} {
		check(t, tell(err, want, etcdClient(err)))
	}
}

func TestFailedDialsAreSortedByPeer(t *testing.T) {
	const noSocket = "Error while dialing: dial unix a.sock: connect: no such file or directory"
	check(t,
		tell("etcd refuses", atEndpoint+"Unreachable", dialFailed("127.0.0.1:2379", refusedDial)),
		tell("etcd over IPv6", "EtcdError [::1]:2379 Unreachable", dialFailed("[::1]:2379", refusedDial)),
		tell("etcd's certificate", atEndpoint+"TLS", dialFailed("127.0.0.1:2379", "authentication handshake failed: x509: certificate has expired or is not yet valid")),
		tell("the address dump of 1.25", atEndpoint+"Unreachable", printf("W logging.go",
			"[core] [Channel #1 SubChannel #2] grpc: addrConn.createTransport failed to connect to {\n  \"Addr\": \"127.0.0.1:2379\",\n  \"Type\": 0\n}. Err: "+refusedDial)),
		tell("an older address dump", atEndpoint+"Unreachable", printf("W clientconn.go",
			`grpc: addrConn.createTransport failed to connect to {https://127.0.0.1:2379  <nil> 0 <nil>}. Err :connection error: desc = "`+refusedDial+`". Reconnecting...`)),
		tell("kine", "EtcdError etcd Unreachable", dialFailed("unix:///var/snap/microk8s/1/kine.sock:12379", noSocket)),
		tell("a KMS plugin", "EncryptionFailed kms.sock KMSUnreachable", dialFailed("/run/etcd-encryption/kms.sock", noSocket)),
		tell("Konnectivity", "", dialFailed("/etc/kubernetes/konnectivity-server/konnectivity-server.socket", noSocket)),
		tell("a tracing collector", "", dialFailed("localhost:4317", refusedDial)),
		tell("dials that a healthy server abandons", "",
			dialFailed("127.0.0.1:2379", "Error while dialing: dial tcp 127.0.0.1:2379: operation was canceled"),
			dialFailed("127.0.0.1:2379", "authentication handshake failed: context canceled"),
			dialFailed("127.0.0.1:2379", "failed to write client preface: write tcp: use of closed network connection")),
	)
}

func TestEtcdErrorsInTheServersOwnLines(t *testing.T) {
	const full = "etcdserver: mvcc: database space exceeded"
	refusedWrite := handled("E status.go", `apiserver received an error that is not an metav1.Status: rpctypes.EtcdError{code:0x8, desc:"`+full+`"}: `+full)
	check(t,
		tell("a request", "EtcdError etcd QuotaExceeded", refusedWrite),
		tell("a request that the client has logged", atEndpoint+"QuotaExceeded", etcdClient("ResourceExhausted desc = "+full), refusedWrite),
		tell("a list", "EtcdError etcd Timeout", listFailed("pods", "etcdserver: request timed out")),
		tell("a list that the client has logged", atEndpoint+"Timeout",
			etcdClient("Unavailable desc = etcdserver: request timed out"), listFailed("pods", "etcdserver: request timed out")),
		tell("its own lease", "EtcdError etcd NoLeader", handled("E controller.go", "unable to sync kubernetes service: etcdserver: leader changed")),
		tell("a watch", "EtcdError etcd NoLeader", printf("E watcher.go", "watch chan error: etcdserver: no leader")),
		tell("a compacted watch", "", printf("W watcher.go", "watch chan error: etcdserver: mvcc: required revision has been compacted")),
		tell("a compaction", "EtcdError etcd Timeout", printf("E compact.go", "etcd: endpoint ([https://127.0.0.1:2379]) compact failed: etcdserver: request timed out")),
		tell("a gRPC error in decoding", "? failed to prepare current and previous objects",
			printf("E watcher.go", "failed to prepare current and previous objects: rpc error: code = Unavailable desc = no")),
		tell("a client's words", "? apiserver received an error that is not an", requestFailed("invalid patch: "+full)),
		tell("a deadline of any kind", "",
			handled("E status.go", "apiserver received an error that is not an metav1.Status: context.deadlineExceededError{}: context deadline exceeded")),
		tell("readyz", "EtcdError etcd HealthCheckFailed", printf("I healthz.go", "etcd,etcd-readiness check failed: readyz\n[-]etcd failed: error getting data from etcd")),
		tell("livez", "EtcdError etcd HealthCheckFailed", printf("I healthz.go", "etcd check failed: livez\n[-]etcd failed: error getting data from etcd")),
		tell("another check", "", printf("I healthz.go", "informer-sync check failed: readyz\n[-]informer-sync failed: 1 informers not started yet")),
	)
}

func TestSlowEtcd(t *testing.T) {
	write := func(resource, took string) line {
		return traced(`"Create etcd3" audit-id:1,key:/`+resource+`/a,type:*core.Kind,resource:`+resource, `---"Txn call succeeded" `+took)
	}
	check(t,
		tell("slow", "EtcdSlow pods 500ms", write("pods", "500ms")),
		tell("in time", "", write("pods", "499ms")),
		tell("stalled", "EtcdSlow pods Stalled 5s", write("pods", "5000ms")),
		tell("our own write", "", write("loghealthreports.loghealth.dev", "900ms")),
		tell("our own write in 1.25", "",
			traced(`"Create etcd3" audit-id:1,key:/loghealth.dev/loghealthreports/a,type:*unstructured.Unstructured`, `---"Txn call finished" err:<nil> 900ms`)),
		tell("slow for another reason", "", traced(`"List" resource:pods`, `---"Writing http response done" count:9000 8000ms`)),
	)
}

func TestEncryption(t *testing.T) {
	const key = `unable to transform key "/registry/secrets/ns/a": `
	const kmsDown = "failed to decrypt DEK, error: rpc error: code = Unavailable desc = connection error"
	check(t,
		tell("a provider was removed", "EncryptionFailed secrets KeyMissing", listFailed("secrets", key+"no matching prefix found")),
		tell("a key was changed", "EncryptionFailed secrets KeyMissing", listFailed("secrets", key+"invalid padding on input")),
		tell("a KMS's gRPC error is not etcd's", "EncryptionFailed secrets KMSUnreachable", listFailed("secrets", key+kmsDown)),
		tell("a provider's line and its echo", "EncryptionFailed provider KMSUnreachable",
			structured("E transformer.go", "failed to decrypt data", "err", kmsDown), listFailed("secrets", key+kmsDown)),
		tell("a name that imitates a cause", "EncryptionFailed clusterroles KeyMissing",
			listFailed("clusterroles", `unable to transform key "/registry/clusterroles/a\": context canceled": no matching prefix found`)),
		tell("a watch", "EncryptionFailed provider KeyMissing",
			printf("E watcher.go", "failed to prepare current and previous objects: identity transformer tried to read encrypted data")),
		tell("a socket, in old and new words", "EncryptionFailed kms.sock KMSUnreachable; EncryptionFailed kms.sock KMSUnreachable",
			printf("E grpc_service.go", "failed to create connection to unix socket: /run/kms.sock, error: dial unix /run/kms.sock: connect: connection refused"),
			structured("E grpc_service.go", "failed to create connection to unix socket", "err", "connection refused", "addr", "/run/kms.sock")),
		tell("a health check", "EncryptionFailed provider KMSUnreachable",
			printf("I healthz.go", "kms-providers check failed: readyz\n[-]kms-providers failed: kms-provider-0: context deadline exceeded")),
		tell("a reload", "EncryptionFailed configuration Other", handled("E controller.go", "error processing encryption config file /etc/a.yaml: bad")),
		tell("a caller left", "", structured("E transformer.go", "failed to encrypt data", "err", "rpc error: code = Canceled desc = context canceled")),
	)
}
