package policy

import "embed"

// Source holds the package's files, for package patch.
//
//go:embed *.go
var Source embed.FS
