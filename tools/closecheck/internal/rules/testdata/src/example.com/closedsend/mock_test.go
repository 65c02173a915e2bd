package closedsend

import "testing"

// Its Close is there only for an interface.
type idleMock struct{ events, quit chan int }

func (m *idleMock) Start() { go pump(m.events, m.quit) }
func (m *idleMock) Close() { close(m.events) }

type closedMock struct{ events, quit chan int }

func (m *closedMock) Start() { go pump(m.events, m.quit) }
func (m *closedMock) Close() { close(m.events) } // want `m.events is closed without waiting`

func TestMock(t *testing.T) {
	m := &closedMock{make(chan int), make(chan int)}
	m.Start()
	t.Cleanup(m.Close)
}
