// Package summary works out what functions do with things that must be closed,
// and carries that from package to package as facts.
package summary

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"sync"

	"golang.org/x/tools/go/analysis"

	"github.com/afterclose/afterclose/tools/closecheck/internal/known"
	"github.com/afterclose/afterclose/tools/closecheck/internal/source"
)

// A fact summarises an exported function. Its fields are exported for gob.
type fact struct {
	Effects  Effect
	Holds    known.Hold
	Receiver Use
	Params   []Use
	Results  []Result
	Spawns   []int
	Cleanup  Cleanup

	Straggler, LastLog, LeftLog string // their places
}

func (*fact) AFact() {}

func (f *fact) String() string { return fmt.Sprintf("%+v", *f) }

// A Package answers questions about one package's code, and about the functions
// that it calls. It is not safe for concurrent use.
type Package struct {
	*source.Index
	*known.Config

	facts      map[types.Object]*fact
	effects    map[*source.Func]Effect
	exits      memo[*ast.BlockStmt, ast.Stmt]
	fates      memo[*types.Var, Use]
	files      memo[*types.Var, bool]
	holds      memo[*source.Func, known.Hold]
	results    memo[resultOf, Result]
	cleanups   memo[*source.Func, Cleanup]
	plain      memo[*source.Func, bool]
	stragglers memo[*source.Func, Place]
	lastLogs   memo[*source.Func, Place]
	leftLogs   memo[*source.Func, Place]
}

// A Loader is the result of the analyzer. It puts off the work, which most of
// the standard library never needs.
type Loader func() *Package

// NewAnalyzer returns the analyzer that exports the facts.
func NewAnalyzer(config *known.Config) *analysis.Analyzer {
	return &analysis.Analyzer{
		Name:       "closecheckfacts",
		Doc:        "summarise what functions open, close, write and wait for",
		FactTypes:  []analysis.Fact{new(fact)},
		ResultType: reflect.TypeFor[Loader](),
		Run:        func(pass *analysis.Pass) (any, error) { return run(pass, config), nil },
	}
}

func run(pass *analysis.Pass, config *known.Config) Loader {
	facts := map[types.Object]*fact{}
	for _, imported := range pass.AllObjectFacts() {
		if f, ok := imported.Fact.(*fact); ok {
			facts[imported.Object] = f
		}
	}
	load := sync.OnceValue(func() *Package {
		p := &Package{Index: source.New(pass.Fset, pass.Pkg, pass.TypesInfo, pass.Files), Config: config, facts: facts}
		p.findEffects()
		return p
	})
	// nogo has no facts for the standard library, so no other driver may have any.
	if !known.Standard(pass.Pkg) {
		p := load()
		for _, f := range p.Funcs {
			if f.Obj != nil && f.Obj.Exported() {
				pass.ExportObjectFact(f.Obj, p.summarise(f))
			}
		}
	}
	return load
}

func (p *Package) summarise(f *source.Func) *fact {
	callee := source.Callee{Obj: f.Obj, Func: f}
	s := &fact{
		Effects: p.Effects(callee), Holds: p.Holds(callee), Receiver: p.receiver(callee),
		Spawns: p.Spawns(callee), Cleanup: p.Cleanup(callee), Straggler: p.Straggler(callee).Text,
		LastLog: p.LastLog(callee).Text, LeftLog: p.LeftLog(callee).Text,
	}
	// Deep in a library, some rare path nearly always makes a file, such as a log of TLS keys.
	if !p.changesDirPlainly(callee) {
		s.Effects &^= ChangesDir
	}
	for i := range f.Sig.Params().Len() {
		s.Params = append(s.Params, p.param(callee, i))
	}
	for i := range f.Sig.Results().Len() {
		s.Results = append(s.Results, p.Result(callee, i))
	}
	if !slices.ContainsFunc(s.Results, func(r Result) bool { return r.Fresh }) {
		s.Results = nil
	}
	return s
}

// imported returns the fact for a callee, which is empty if there is none.
func (p *Package) imported(c source.Callee) fact {
	if c.Obj != nil {
		if f := p.facts[c.Obj]; f != nil {
			return *f
		}
	}
	return fact{}
}

// A memo keeps the answers to a recursive question.
type memo[K, V comparable] map[K]V

// get returns the answer for key. A question that depends on itself gets the fallback.
func (m *memo[K, V]) get(key K, fallback V, answer func() V) V {
	if value, ok := (*m)[key]; ok {
		return value
	}
	if *m == nil {
		*m = memo[K, V]{}
	}
	(*m)[key] = fallback
	value := answer()
	(*m)[key] = value
	return value
}
