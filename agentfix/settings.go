package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSettings = 64 << 10

// Settings is what a settings file says. That holds one JSON object.
type Settings struct {
	Name    string
	Unknown []string // the other keys, sorted
}

// ReadSettings reads a settings file. An empty path gives empty settings.
func ReadSettings(path string) (Settings, error) {
	if path == "" {
		return Settings{}, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return Settings{}, err
	}
	defer f.Close() //nolint:errcheck // only read
	s, err := parseSettings(transform.NewReader(f, unicode.BOMOverride(encoding.UTF8Validator)))
	if err != nil {
		return Settings{}, fmt.Errorf("settings file %q: %w", path, err)
	}
	return s, nil
}

func parseSettings(r io.Reader) (s Settings, err error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSettings+1))
	if err != nil {
		return s, err
	}
	if len(data) > maxSettings {
		return s, fmt.Errorf("longer than %d bytes", maxSettings)
	}
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(data, &keys); errors.As(err, new(*json.UnmarshalTypeError)) {
		return s, errors.New(`want an object, such as {"name": "scout"}`)
	} else if err != nil {
		return s, err
	}
	if name, ok := keys["name"]; ok && json.Unmarshal(name, &s.Name) != nil {
		return s, errors.New(`"name" must be a string`)
	}
	delete(keys, "name")
	s.Unknown = slices.Sorted(maps.Keys(keys))
	return s, nil
}
