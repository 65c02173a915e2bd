// Package leaky has a leak of each sort. A comment marks each line that the probe has to name.
package leaky

import (
	"net"
	"sync/atomic"
	"time"
)

type Cache struct{ stop chan struct{} }

func NewCache() *Cache {
	c := &Cache{make(chan struct{})}
	go c.sweep() // sweep
	go c.watch() // watch
	return c
}

func (c *Cache) sweep() {
	ticker := time.NewTicker(20 * time.Second)
	for {
		select {
		case <-ticker.C:
		case <-c.stop:
			return
		}
	}
}

func (c *Cache) watch() { <-c.stop }

func (c *Cache) Close() { close(c.stop) }

// Fetch gives up before the answer comes, and then nobody takes it.
func Fetch() {
	answer := make(chan int)
	go func() { // fetch
		time.Sleep(20 * time.Millisecond)
		answer <- 1
	}()
}

func Poll(stopped *atomic.Bool) {
	go func() { // poll
		for !stopped.Load() {
			time.Sleep(5 * time.Millisecond)
		}
	}()
}

func Serve(l net.Listener) {
	go func() { // serve
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			conn.Close()
		}
	}()
}

var subscribers []chan int

// Subscribe leaves a goroutine that the package can still reach.
func Subscribe() {
	news := make(chan int)
	subscribers = append(subscribers, news)
	go func() { <-news }() // subscribe
}
