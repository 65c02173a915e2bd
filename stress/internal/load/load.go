// Package load keeps the machine busy from a child process.
//
// In a process of its own, the load leaves the caller's GOMAXPROCS and collector
// alone. It ends when its input does, and so cannot outlive the caller.
// It rests while its input is silent, as when the caller is suspended.
package load

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/afterclose/afterclose/quiesce"
	"github.com/afterclose/afterclose/stress/internal/role"
)

// A Level is a kind of load.
type Level string

const (
	Idle      Level = "idle"
	Loaded    Level = "loaded"    // a busy loop for each core
	Saturated Level = "saturated" // several, and synced writes to the disk
	Stalled   Level = "stalled"   // no load: the runner pauses the command instead
	Shaken    Level = "shaken"    // no load: the tests are built with places at which goroutines stand aside
)

// Levels lists those that suit any command.
func Levels() []Level { return []Level{Idle, Loaded, Saturated, Stalled} }

const (
	saturation = 3 // busy loops for each core
	blockSize  = 256 << 10
	fileSize   = 32 << 20
	grace      = time.Minute // a write to a slow disk has to finish

	// The caller writes a byte in each beat, since it cannot catch SIGSTOP. With a shorter
	// silence, the load would rest whenever it had merely kept the caller from the CPU.
	beat    = 100 * time.Millisecond
	silence = time.Second
)

const helper role.Role = "load"

func init() { helper.Play(generate) }

// Start returns once the load has begun. It lasts until o closes, which fails if
// the load broke down. It may write one file in dir, which the caller removes.
func Start(o *quiesce.Owner, level Level, dir string) error {
	if level != Loaded && level != Saturated {
		return nil
	}
	cmd := helper.Command(string(level), dir)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	process, err := o.Start(cmd, grace)
	if err != nil {
		return fmt.Errorf("cannot start the load: %w", err)
	}
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		return fmt.Errorf("cannot start the load: %w", cmp.Or(process.Wait(), err))
	}
	return o.Go(func(ctx context.Context) error {
		sendBeats(ctx, in)
		return nil
	})
}

func sendBeats(ctx context.Context, w io.Writer) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_, _ = w.Write([]byte{0}) // if the load has broken down, its process says how
		case <-ctx.Done():
			return
		}
	}
}

// A pacer holds the load's goroutines back while the caller is silent.
type pacer struct{ resting sync.RWMutex }

// wait returns at once, unless the load is resting.
func (p *pacer) wait() {
	p.resting.RLock()
	defer p.resting.RUnlock()
}

// follow reads the caller's beats until they end.
func (p *pacer) follow(r io.Reader) error {
	beats := make([]byte, 512)
	for {
		locked := make(chan struct{})
		timer := time.AfterFunc(silence, func() {
			p.resting.Lock()
			close(locked)
		})
		_, err := r.Read(beats)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !timer.Stop() {
			<-locked
			p.resting.Unlock()
		}
	}
}

func generate(args []string) error {
	asked, _ := quiesce.Tie(0) // the only request to stop that reaches every process on Windows
	ended := make(chan error, 2)
	p := new(pacer)

	loops := runtime.NumCPU()
	if Level(args[0]) == Saturated {
		loops *= saturation
		f, err := os.CreateTemp(args[1], "load")
		if err != nil {
			return err
		}
		_ = os.Remove(f.Name()) // so that a kill leaves nothing; Windows refuses
		go func() { ended <- churn(f, p) }()
	}
	runtime.GOMAXPROCS(loops + 2) // the spare ones are for the disk, and for noticing the end
	begun := make(chan struct{})
	for range loops {
		go spin(begun, p)
		<-begun
	}
	// The caller beats only once it has read the line, so the first silence starts here.
	go func() { ended <- p.follow(os.Stdin) }()
	fmt.Println("ready")
	select {
	case err := <-ended:
		return err
	case <-asked.Done():
		return nil
	}
}

func spin(begun chan<- struct{}, p *pacer) {
	runtime.LockOSThread()
	begun <- struct{}{}
	for {
		p.wait()
		for range 100_000 { // about a millisecond
			rand.Uint64()
		}
	}
}

// churn rewrites a file of bounded size for ever.
func churn(f *os.File, p *pacer) error {
	block := make([]byte, blockSize)
	random := rand.NewChaCha8([32]byte{})
	for offset := int64(0); ; offset = (offset + blockSize) % fileSize {
		p.wait()
		_, _ = random.Read(block) // so that no file system can compress it away; it cannot fail
		_, err := f.WriteAt(block, offset)
		if err := cmp.Or(err, f.Sync()); err != nil {
			return err
		}
	}
}
