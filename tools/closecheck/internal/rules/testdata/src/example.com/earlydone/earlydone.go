package earlydone

import (
	"os"
	"sync"
	"sync/atomic"
)

func work() int { return 0 }

type pool struct {
	wg   sync.WaitGroup
	live atomic.Int64
}

func (p *pool) Wait() { p.wg.Wait() }

func (p *pool) counts() {
	go func() {
		work()
		p.wg.Done() // want `p.wg.Done\(\) comes before the goroutine's last effect at earlydone.go:22`
		p.live.Add(-1)
	}()
}

func (p *pool) defersInWrongOrder() { go p.run() }

func (p *pool) run() {
	defer os.Remove("lock")
	defer p.wg.Done() // want `last effect at earlydone.go:29`
	work()
}

func assigns() (result int) {
	var wg sync.WaitGroup
	wg.Add(1)
	go func() {
		n := work()
		wg.Done() // want `last effect`
		result = n
	}()
	wg.Wait()
	return result
}

func (p *pool) inOrder() {
	go func() {
		defer p.wg.Done()
		defer p.live.Add(-1)
		work()
	}()
}

func (p *pool) meansStarted() {
	go func() {
		p.wg.Done()
		p.live.Add(1)
	}()
}

func (p *pool) goesOnToServe() {
	go func() {
		work()
		p.wg.Done()
		p.live.Add(int64(work()))
	}()
}

func (p *pool) signalsAgain(done chan int) {
	go func() {
		defer close(done)
		work()
		p.wg.Done()
		p.live.Add(-1)
	}()
}

func (p *pool) leavesEarly(quit bool) {
	go func() {
		work()
		if quit {
			p.wg.Done()
			return
		}
		p.live.Add(-1)
		p.wg.Done()
	}()
}

func (p *pool) closesItsFileLast(f *os.File) {
	go func() {
		defer f.Close()
		defer p.wg.Done() // want `last effect`
		work()
	}()
}

func closesDoneBeforeItSaves() {
	done := make(chan struct{})
	go func() {
		defer os.Remove("lock")
		defer close(done) // want `close\(done\) comes before`
		work()
	}()
	<-done
}

func closesOtherChannels() {
	values, begun := make(chan int), make(chan struct{})
	go func() {
		defer os.Remove("lock")
		defer close(values)
		work()
	}()
	go func() {
		work()
		close(begun)
		os.Remove("lock")
	}()
	<-values
	<-begun
}
