// Package analyzer is closecheck for drivers that import their checkers, such as
// Bazel's nogo.
package analyzer

import "github.com/afterclose/afterclose/tools/closecheck/internal/rules"

// Analyzer finds the missing Close, and the Close that does not wait. Its flags
// "openers" and "closers" name further functions of each kind.
var Analyzer = rules.NewAnalyzer()
