package named

import "testing"

type lease struct{}

func (*lease) Return() {}
func (*lease) Renew()  {}

type pool interface {
	Get() *lease
	Put(*lease)
}

func TestNamed(t *testing.T) {
	var p pool
	kept := p.Get() // want `kept is never closed`
	kept.Renew()
	returned, put := p.Get(), p.Get()
	returned.Return()
	p.Put(put)
}
