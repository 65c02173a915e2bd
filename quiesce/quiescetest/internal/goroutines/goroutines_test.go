package goroutines

import "testing"

const sample = `goroutine 9 [running]:
p.TestA.func1()
	/a_test.go:5 +0x1
created by p.TestA in goroutine 7
	/a_test.go:4 +0x1

goroutine 1 [chan receive, 2 minutes]:
testing.(*T).Run(0x1)
	/testing.go:1 +0x1

goroutine 7 gp=0x1 m=nil [select]:
p.TestA(0x1)
	/a_test.go:6 +0x1
created by testing.(*T).Run in goroutine 1
	/testing.go:2 +0x1

goroutine 12 [sleep]:
p.handle()
	/a.go:1 +0x1
created by p.serve in goroutine 11
	/a.go:2 +0x1

goroutine 13 [runnable]:
p.tick()
	/a.go:3 +0x1
created by time.goFunc
	/sleep.go:1 +0x1
`

func TestDescent(t *testing.T) {
	d := parse(sample)
	for id, want := range map[uint64]uint64{9: 7, 7: 7, 1: 1, 12: 0, 13: 0, 99: 0} {
		if got := d.TestOf(id); got != want {
			t.Errorf("goroutine %d belongs to %d, want %d", id, got, want)
		}
	}
	if got := d.Remembering(Dump{ByID: map[uint64]Goroutine{11: {Parent: 9}}}).TestOf(12); got != 7 || d.Self != 9 || !d.Alone() {
		t.Errorf("through an exited parent: %d; self: %d; alone: %v", got, d.Self, d.Alone())
	}
}

func TestAlone(t *testing.T) {
	want := func(t *testing.T, alone bool) {
		if Take().Alone() != alone {
			t.Errorf("alone is not %v", alone)
		}
	}
	t.Run("parallel", func(t *testing.T) {
		t.Parallel()
		want(t, false)
		t.Run("inner", func(t *testing.T) { want(t, false) })
	})
	t.Run("serial", func(t *testing.T) { want(t, true) })
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("goroutine 2 x\ncreated by f in goroutine 2")
	f.Fuzz(func(t *testing.T, text string) {
		d := parse(text)
		d.Alone()
		for id := range d.ByID {
			if test := d.TestOf(id); test != 0 && d.ByID[test].Stack == "" {
				t.Errorf("goroutine %d belongs to %d, which is not there", id, test)
			}
		}
	})
}
