package silence

import (
	"testing"

	"example.com/store"
)

func TestSilenced(t *testing.T) {
	store.Running() //closecheck:ignore the leak is what is tested
	store.Running() // want `never closed`
	//closecheck:ignore the leak is what is tested,
	// and the reason goes on
	store.Running()
	store.Running() // want `never closed`
	store.Running() //closecheck:ignore // want `never closed` `without a reason`
}
