// Backend is what the drill runs behind its Services: an admission webhook that
// allows everything, a conversion webhook, and an aggregated API with no resources.
package main

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"os"
)

type object = map[string]any

func main() {
	crash := flag.Bool("crash", false, "exit with an error")
	leak := flag.Bool("leak", false, "take 256 MiB of memory")
	unready := flag.Bool("unready", false, "fail the readiness probe")
	flag.Parse()

	if *crash {
		log.Fatal("cannot start")
	}
	if *leak {
		log.Printf("took %d bytes", len(bytes.Repeat([]byte{1}, 256<<20)))
	}
	pair, err := tls.X509KeyPair([]byte(os.Getenv("TLS_CERT")), []byte(os.Getenv("TLS_KEY")))
	if err != nil {
		log.Fatal(err)
	}

	// The probe has a port of its own, so that the pod stays ready when the other is cut off.
	go func() {
		log.Fatal(http.ListenAndServe(":8080", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if *unready {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})))
	}()

	http.HandleFunc("POST /", review)
	http.HandleFunc("GET /apis/{group}/{version}", func(w http.ResponseWriter, r *http.Request) {
		answer(w, object{"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": r.PathValue("group") + "/" + r.PathValue("version")})
	})
	server := http.Server{Addr: ":8443", TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}}}
	// An open connection would outlast a broken Service.
	server.SetKeepAlivesEnabled(false)
	log.Fatal(server.ListenAndServeTLS("", ""))
}

// review answers an AdmissionReview or a ConversionReview, each of which ignores the other's fields.
func review(w http.ResponseWriter, r *http.Request) {
	var question struct {
		APIVersion, Kind string
		Request          struct {
			UID, DesiredAPIVersion string
			Objects                []object
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&question); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request := question.Request
	for _, converted := range request.Objects {
		converted["apiVersion"] = request.DesiredAPIVersion
	}
	answer(w, object{"apiVersion": question.APIVersion, "kind": question.Kind, "response": object{
		"uid": request.UID, "allowed": true, "convertedObjects": request.Objects, "result": object{"status": "Success"},
	}})
}

func answer(w http.ResponseWriter, body object) {
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(body); err != nil {
		log.Print(err)
	}
}
