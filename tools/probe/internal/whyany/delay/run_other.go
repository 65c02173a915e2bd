//go:build !linux

package delay

import "errors"

// Supported reports whether Run works on this system.
const Supported = false

// Run fails on this system.
func Run(string, []string, []string, Plan) (status int, visits []Visit, err error) {
	return 0, nil, errors.ErrUnsupported
}
