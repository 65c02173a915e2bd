package census

import "embed"

// Source holds the package's files, for package inject.
//
//go:embed *.go
var Source embed.FS
