// Package procfs reads Linux's /proc. A process can vanish at any moment, so
// most functions return what they could get rather than errors.
package procfs
