// A TCP echo server.
package main

import (
	"flag"
	"log"
	"net"
)

func echo(peer net.Conn) {
	defer peer.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := peer.Read(buffer)
		if err != nil {
			return
		}
		if _, err := peer.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func main() {
	port := flag.String("port", "8080", "the loopback port to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", "127.0.0.1:"+*port)
	if err != nil {
		log.Fatal(err)
	}
	for {
		peer, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go echo(peer)
	}
}
