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

type Logger struct{ T testing.TB }

func NewLogger(t testing.TB) *Logger { return &Logger{t} }
func (l *Logger) Infof(text string)  { l.T.Log(text) }

type Pump struct {
	Log        *Logger
	quit, done chan struct{}
}

func StartPump(log *Logger) *Pump {
	p := &Pump{Log: log}
	go p.Run()
	return p
}

func (p *Pump) Run() {
	defer close(p.done)
	<-p.quit
	p.Log.Infof("stopped")
}

func (p *Pump) Stop()     { close(p.quit) }
func (p *Pump) Shutdown() { close(p.quit); <-p.done }

func Save(path string) { os.WriteFile(path, nil, 0o600) }

func Send(keyLog string) {
	if keyLog != "" {
		Save(keyLog)
	}
}

func Catch(f func()) {
	defer func() { recover() }()
	f()
}
