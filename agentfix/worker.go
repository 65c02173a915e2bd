package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/afterclose/afterclose/quiesce/barrier"
)

// work is the worker process: it greets, reads one prompt, and replies. Where a
// real one would call a model, it gives back the words in reverse.
func work(in io.Reader, out io.Writer) error {
	replies := newSender[string](out)
	barrier.Reach("greeting")
	if err := replies.send("ready"); err != nil {
		return err
	}
	prompt, err := newReceiver[string](in).receive()
	if err != nil {
		return fmt.Errorf("no prompt: %w", err)
	}
	barrier.Reach("reply")
	words := strings.Fields(prompt)
	slices.Reverse(words)
	return replies.send(strings.Join(words, " "))
}
