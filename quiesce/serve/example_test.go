package serve_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/quiesce/serve"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A service that stops at a signal. It stops taking requests, finishes its jobs, and then flushes.
func ExampleHTTP() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	store := bufio.NewWriter(os.Stdout)
	save := func(_ context.Context, job string) error {
		_, err := fmt.Fprintln(store, "saved", job)
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	o := quiesce.New(ctx)
	check(o.Defer(store.Flush))
	jobs := quiesce.NewQueue(o, 1, 100, save)
	accept := func(w http.ResponseWriter, r *http.Request) {
		if err := jobs.Submit(r.Context(), r.URL.Path); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
	check(serve.HTTP(o, &http.Server{Handler: http.HandlerFunc(accept)}, listener))

	// Here a client comes, and then stop stands in for the signal.
	reply, err := http.Get("http://" + listener.Addr().String() + "/report")
	check(err)
	check(reply.Body.Close())
	stop()

	fmt.Println(o.Wait(30 * time.Second))
	// Output:
	// saved /report
	// <nil>
}

func ExampleConns() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	o := quiesce.New(context.Background())
	check(serve.Conns(o, listener, func(_ context.Context, conn net.Conn) {
		fmt.Fprintln(conn, "hello")
		_, _ = io.Copy(io.Discard, conn) // until the client leaves, or the server stops
		fmt.Fprintln(conn, "goodbye")
	}))

	client, err := net.Dial("tcp", listener.Addr().String())
	check(err)
	defer client.Close() //nolint:errcheck // only read
	for lines := bufio.NewScanner(client); lines.Scan(); o.Stop() {
		fmt.Println(lines.Text())
	}
	fmt.Println(o.Close())
	// Output:
	// hello
	// goodbye
	// <nil>
}
