package proctable

import (
	"encoding/binary"
	"strings"
)

// parseProcargs splits the value of macOS's kern.procargs2: the number of
// arguments, the executable's path, padding, and then the arguments and the
// environment, each ended by a NUL. It is built everywhere so that it is tested.
func parseProcargs(data []byte) (args, env []string) {
	const countSize = 4 // an int, in sysctl_procargsx of bsd/kern/kern_sysctl.c
	if len(data) < countSize {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(data[countSize:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(int64(binary.NativeEndian.Uint32(data)), int64(len(words)-1))
	return words[:count], words[count : len(words)-1]
}
