// Package load keeps the machine busy from a child process.
//
// In a process of its own, the load leaves the caller's GOMAXPROCS and collector
// alone. It ends when its input does, and so cannot outlive the caller.
package load

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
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
)

// Levels lists them all.
func Levels() []Level { return []Level{Idle, Loaded, Saturated, Stalled} }

const (
	saturation = 3 // busy loops for each core
	blockSize  = 256 << 10
	fileSize   = 32 << 20
	grace      = time.Minute // a write to a slow disk has to finish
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
	_, inErr := cmd.StdinPipe() // cmd keeps it open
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
	return nil
}

func generate(args []string) error {
	asked, _ := quiesce.Tie(0) // the only request to stop that reaches every process on Windows
	ended := make(chan error, 2)
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		ended <- err
	}()

	loops := runtime.NumCPU()
	if Level(args[0]) == Saturated {
		loops *= saturation
		f, err := os.CreateTemp(args[1], "load")
		if err != nil {
			return err
		}
		_ = os.Remove(f.Name()) // so that a kill leaves nothing; Windows refuses
		go func() { ended <- churn(f) }()
	}
	runtime.GOMAXPROCS(loops + 2) // the spare ones are for the disk, and for noticing the end
	begun := make(chan struct{})
	for range loops {
		go spin(begun)
		<-begun
	}
	fmt.Println("ready")
	select {
	case err := <-ended:
		return err
	case <-asked.Done():
		return nil
	}
}

func spin(begun chan<- struct{}) {
	runtime.LockOSThread()
	for begun <- struct{}{}; ; {
		rand.Uint64()
	}
}

// churn rewrites a file of bounded size for ever.
func churn(f *os.File) error {
	block, random := make([]byte, blockSize), rand.NewChaCha8([32]byte{})
	for offset := int64(0); ; offset = (offset + blockSize) % fileSize {
		_, _ = random.Read(block) // so that no file system can compress it away; it cannot fail
		_, err := f.WriteAt(block, offset)
		if err = cmp.Or(err, f.Sync()); err != nil {
			return err
		}
	}
}
