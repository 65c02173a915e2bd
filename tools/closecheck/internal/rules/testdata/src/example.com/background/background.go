// Package background is what the fixtures of other packages reach through facts.
package background

import (
	"net"
	"net/http"
	"os"
	"sync"
	"testing"
)

type Cache struct {
	Dir string
	wg  sync.WaitGroup
}

func (c *Cache) Put()   { c.put() }
func (c *Cache) put()   { c.wg.Go(func() { os.WriteFile(c.Dir+"/entry", nil, 0o600) }) }
func (c *Cache) Drain() { c.wg.Wait() }

func Upgrade(w http.ResponseWriter) (net.Conn, error) {
	conn, _, err := http.NewResponseController(w).Hijack()
	return conn, err
}

func Note(t *testing.T) { t.Log("note") }
