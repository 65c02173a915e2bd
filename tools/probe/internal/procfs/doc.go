// Package procfs reads other processes on Linux: their entries in /proc and
// their memory. It is called for every trapped call and many times a
// millisecond during a hold, so it reads one small file for each question.
//
// A process can vanish at any moment, so functions return what they could get
// rather than errors.
package procfs
