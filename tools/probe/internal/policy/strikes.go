package policy

import "time"

// strikes counts the waits that ran out without showing anything, by the code
// that caused them. A correct program with a ticker would otherwise pay a full
// wait for every write and every directory.
type strikes map[strike]uint8

type strike struct {
	site uint64
	wait wait
}

// A wait is a reason to go on holding a call.
type wait uint8

const (
	forOwner wait = iota // the owner runs
	forWork              // something else runs
	forTimer             // a timer is about to fire
	forRest              // a removal waits for the program to come to rest
)

const (
	// maxCuts leave a 64th of the limit.
	maxCuts = 3
	// maxStrikes show a timer to be a leaked ticker, which no removal waits for again.
	maxStrikes = 8
)

// patience returns limit, cut to a quarter for each strike.
func (s strikes) patience(site uint64, w wait, limit time.Duration) time.Duration {
	return limit >> (2 * min(s[strike{site, w}], maxCuts))
}

func (s strikes) out(site uint64, w wait) bool { return s[strike{site, w}] == maxStrikes }

func (s strikes) add(site uint64, w wait) {
	if k := (strike{site, w}); s[k] < maxStrikes {
		s[k]++
	}
}
