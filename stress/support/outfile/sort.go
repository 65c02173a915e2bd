package outfile

import "regexp"

// startSize is how much of a file is enough to tell its sort.
const startSize = 4096

// A Sort is a sort of output, and how to know an earlier one.
type Sort struct {
	Description string                  // as in "it is not a saved report"
	Example     string                  // a name to suggest
	Pattern     string                  // for a new file in a folder, as in os.CreateTemp
	Begins      func(start []byte) bool // whether a file that begins so is of this sort
}

// Matching returns a function for [Sort.Begins] that tests a regular expression.
func Matching(expression string) func(start []byte) bool {
	return func(start []byte) bool { return regexp.MustCompile(expression).Match(start) }
}

// Report returns the sort of what the probe and its subcommands save. In a folder, its
// name begins with prefix. Any of them replaces another, and none replaces a merged report.
func Report(prefix string) Sort {
	return Sort{
		Description: "a saved report",
		Example:     "report.json",
		Pattern:     prefix + "-*.json",
		Begins: Matching(`^\{\s*"schema":\s*\d+,\s*` +
			`("verdict":\s*"(clean|findings|inconclusive)"|"kind":\s*"(stress|rm|why|shake)")`),
	}
}
