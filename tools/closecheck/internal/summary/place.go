package summary

import (
	"fmt"
	"go/ast"
	"go/token"
	"path/filepath"
)

// A Place is a line that may be in another package. The zero Place is none.
type Place struct {
	Text string    // as file:line
	pos  token.Pos // the same, but only within its package
}

// Pos returns the place if it is in this package, or else the fallback.
func (p Place) Pos(fallback token.Pos) token.Pos {
	if p.pos.IsValid() {
		return p.pos
	}
	return fallback
}

func (p *Package) placeOf(n ast.Node) Place {
	at := p.Fset.Position(n.Pos())
	return Place{fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line), n.Pos()}
}
