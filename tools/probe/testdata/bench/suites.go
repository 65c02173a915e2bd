//go:build pins

package bench

// These imports keep the suites, and what their tests need, in go.mod.
import (
	_ "github.com/bmatcuk/doublestar/v4"
	_ "github.com/fsnotify/fsnotify"
	_ "github.com/rogpeppe/go-internal/cache"
	_ "github.com/rogpeppe/go-internal/lockedfile"
	_ "github.com/rogpeppe/go-internal/testscript"
	_ "github.com/spf13/cobra"
	_ "go.uber.org/goleak"
	_ "golang.org/x/mod/sumdb/dirhash"
	_ "golang.org/x/mod/zip"
	_ "pgregory.net/rapid"
)
