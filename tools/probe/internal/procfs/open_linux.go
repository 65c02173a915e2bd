package procfs

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Open opens any path for reading, and returns a bare descriptor.
//
// It goes on after a signal. Beneath another probe every open waits for that
// one, and this probe's own alarm can interrupt the wait.
func Open(path string, flags int) (int, error) {
	for {
		if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|flags, 0); !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}
