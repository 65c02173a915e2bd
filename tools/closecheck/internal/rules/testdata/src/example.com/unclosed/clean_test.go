package unclosed

import (
	"errors"
	"os"
	"testing"

	"example.com/store"
	"example.com/storetest"
	"github.com/afterclose/afterclose/quiesce"
)

func TestClosed(t *testing.T) {
	a, b, c, d := storetest.Bare(t), storetest.Bare(t), storetest.Bare(t), storetest.Bare(t)
	defer a.Close()
	storetest.CloseLater(t, b)
	t.Cleanup(c.Seal)
	alias := d
	alias.Close()
}

func TestSomeoneElsesDuty(t *testing.T) {
	storetest.Managed(t).Put("x")
	db, cleanup := storetest.WithCleanup(t)
	defer cleanup()
	db.Put("x")
	store.Shared("x").Put("x")
	store.Watch(t.Context())
}

func TestNothingHeld(t *testing.T) {
	store.NewMemory()
	store.NewServer()
}

func TestStopBeforeStart(t *testing.T) {
	s := store.NewServer()
	t.Cleanup(s.Stop)
	s.Start()
}

func TestExpectedToFail(t *testing.T) {
	if _, err := store.Open(""); err == nil {
		t.Fatal("opened")
	}
	db, err := store.Open("")
	if !errors.Is(err, os.ErrNotExist) || db != nil {
		t.Errorf("got %v, %v", db, err)
	}
	if _, err := store.Open(""); err != nil {
		return
	}
	t.Fatal("opened")
}

func TestFileOfFailedTest(t *testing.T) {
	file, _ := os.Create("x")
	if _, err := file.WriteString("x"); err != nil {
		t.Fatal(err)
	}
	file.Close()
}

func TestCorrelated(t *testing.T) {
	early := testing.Short()
	db := storetest.Bare(t)
	if early {
		db.Close()
	}
	if !early {
		db.Close()
	}
}

func TestClosureFirst(t *testing.T) {
	var db *store.DB
	defer func() { db.Close() }()
	db = storetest.Bare(t)
}

func TestNilCheck(t *testing.T) {
	db, _ := store.Open("x")
	if db == nil {
		return
	}
	db.Close()
}

func TestCollected(t *testing.T) {
	var all []*store.DB
	for range 2 {
		all = append(all, storetest.Bare(t))
	}
	for _, db := range all {
		db.Close()
	}
}

func TestMain(m *testing.M) {
	store.Running()
	m.Run()
}

func childMain() { store.Running() }

func TestOwnerEndsWithTest(t *testing.T) { quiesce.New(t.Context()) }

func hold(o *quiesce.Owner, f *os.File) { o.Defer(f.Close) }

func ownedFile(o *quiesce.Owner) *os.File {
	f, _ := os.Open("file")
	hold(o, f)
	return f
}

func TestHandedToOwner(t *testing.T) {
	f := ownedFile(quiesce.New(t.Context()))
	f.Name()
}

func tryOpen() (*os.File, bool) {
	f, err := os.Open("file")
	return f, err == nil
}

func TestOK(t *testing.T) {
	f, ok := tryOpen()
	if !ok {
		return
	}
	f.Close()
}

type segment struct {
	file  *os.File
	store interface{ Erase() }
}

func newSegment() *segment {
	f, _ := os.Open("file")
	return &segment{file: f}
}

func (s *segment) Close()  { s.file.Close() }
func (s *segment) Delete() { s.store.Erase() }

func TestDeleted(t *testing.T) {
	s := newSegment()
	s.Delete()
}

func wrapped(wrap func(*os.File) *segment) (*segment, *os.File) {
	f, _ := os.Open("file")
	return wrap(nil), f
}

func TestSecondResultIsPartOfTheFirst(t *testing.T) {
	s, f := wrapped(nil)
	defer s.Close()
	f.Stat()
}

type spinner struct{ quit chan int }

func (s *spinner) Close() { close(s.quit) }

func (s *spinner) Start() (stop func()) {
	done := make(chan int)
	go func() { <-done }()
	return func() { close(done) }
}

func TestStartReturnsItsOwnStop(t *testing.T) {
	s := &spinner{quit: make(chan int)}
	stop := s.Start()
	stop()
}

func closedSegment() *segment {
	s := newSegment()
	defer func() { s.Close() }()
	return s
}

func TestHelperHasClosedIt(t *testing.T) { closedSegment().file.Name() }

func optionalSegment(path string) *segment {
	s := &segment{}
	if path != "" {
		s.file, _ = os.Open(path)
	}
	return s
}

func TestOpensOnlyIfAsked(t *testing.T) { optionalSegment("") }

func (s *spinner) handleStart() { go func() { <-s.quit }() }

func TestHandlerIsNoStart(t *testing.T) {
	s := &spinner{}
	s.handleStart()
}

func writtenFile(t *testing.T) *os.File {
	f, _ := os.CreateTemp("", "")
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestHelperGivesAClosedFile(t *testing.T) { os.Remove(writtenFile(t).Name()) }

func derivedSegment(paths map[string]string) *segment {
	s := &segment{}
	path := paths["log"]
	size := len(path)
	if size > 0 {
		s.file, _ = os.Open(path)
	}
	return s
}

func TestOpensOnlyIfAskedInARoundaboutWay(t *testing.T) { derivedSegment(nil) }

func checkOpens(t *testing.T, path string, opens bool) *os.File {
	f, err := os.Open(path)
	if (err == nil) != opens {
		t.Error(err)
	}
	return f
}

func TestHelperIsToldToExpectAFailure(t *testing.T) { checkOpens(t, "missing", false) }

func TestAnotherStepFails(t *testing.T) {
	db := storetest.Bare(t)
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	db.Put(dir)
	db.Close()
}

type pump struct{ stop chan int }

func newPump() *pump {
	p := &pump{make(chan int)}
	go func() { <-p.stop }()
	return p
}

func (p *pump) Close() { close(p.stop) }

func TestStoppedByHand(t *testing.T) {
	p := newPump()
	p.stop <- 1
}

type tables struct{ files []*os.File }

func openTables(dir string) *tables {
	all := &tables{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		file, _ := os.Open(entry.Name())
		all.files = append(all.files, file)
	}
	return all
}

func (all *tables) Close() { all.files[0].Close() }

func TestNothingToOpen(t *testing.T) { openTables(t.TempDir()) }

type cache struct{ quit chan int }

func newCache(expires bool) *cache {
	c := &cache{make(chan int)}
	if expires {
		c.startExpiry()
	}
	return c
}

func (c *cache) startExpiry() { go func() { <-c.quit }() }
func (c *cache) Close()       { close(c.quit) }

func TestStartsOnlyIfAsked(t *testing.T) { newCache(false) }

type job struct{ quit chan int }

func (j *job) Stop() { close(j.quit) }

func (j *job) Start() <-chan error {
	result := make(chan error, 1)
	go func() { <-j.quit; result <- nil }()
	return result
}

func TestStartTellsOfTheEnd(t *testing.T) {
	j := &job{make(chan int)}
	<-j.Start()
}

func TestAssertionBeforeClose(t *testing.T) {
	db := storetest.Bare(t)
	if len(os.Args) == 0 {
		t.Fatal("no arguments")
	}
	db.Close()
}

type audit struct {
	path string
	file *os.File
}

func (a *audit) Open() error {
	if a.path == "" {
		return nil
	}
	file, err := os.Create(a.path)
	a.file = file
	return err
}

func (a *audit) Close() { a.file.Close() }

func TestSettingTurnsItOff(t *testing.T) {
	a := &audit{}
	a.Open()
}

type resolver struct {
	lookup func()
	quit   chan int
}

func newResolver(lookup func()) *resolver {
	r := &resolver{lookup, make(chan int)}
	go r.refresh()
	return r
}

func (r *resolver) refresh() {
	if r.lookup == nil {
		return
	}
	<-r.quit
}

func (r *resolver) Close() { close(r.quit) }

func TestSettingEndsTheGoroutine(t *testing.T) { newResolver(nil) }

func newWarmCache() *cache {
	c := &cache{make(chan int)}
	go func() { _ = c; os.Getwd() }()
	return c
}

func TestGoroutineEndsByItself(t *testing.T) { newWarmCache() }

type withServer struct{ *testing.M }

func (m withServer) Run() int {
	store.Running()
	return m.M.Run()
}
