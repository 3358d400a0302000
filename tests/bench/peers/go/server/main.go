// /plaintext and /fanout on net/http.
package main

import (
	"context"
	"flag"
	"io"
	"log"
	"net/http"
	"strconv"
	"time"
)

func hashBlock(fill uint32) uint32 {
	hash := uint32(2166136261)
	for range 64 {
		hash = (hash ^ fill) * 16777619
	}
	return hash
}

func answer(w http.ResponseWriter, body string) {
	w.Header().Set("Content-Type", "text/plain")
	io.WriteString(w, body)
}

func fanOut(w http.ResponseWriter, r *http.Request) {
	limited, cancel := context.WithTimeout(r.Context(), time.Second)
	defer cancel()
	hashes := make(chan uint32, 3)
	for child := range uint32(3) {
		go func() { hashes <- hashBlock(child) }()
	}
	var sum uint64
	for range 3 {
		select {
		case hash := <-hashes:
			sum += uint64(hash)
		case <-limited.Done():
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
	}
	answer(w, strconv.FormatUint(sum, 10))
}

func main() {
	port := flag.String("port", "8080", "the loopback port to listen on")
	flag.Parse()
	http.HandleFunc("GET /plaintext", func(w http.ResponseWriter, _ *http.Request) { answer(w, "Hello, World!") })
	http.HandleFunc("GET /fanout", fanOut)
	server := http.Server{Addr: "127.0.0.1:" + *port, IdleTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
