package fieldmap

import (
	"reflect"
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
)

func TestEveryPartOfARuleKeepsLevelsApart(t *testing.T) {
	fields := []*Field{
		{Source: "a"}, {Exposed: "a"}, {Description: "a"}, {Fixed: []byte("a")}, {Claim: &Claim{}}, {Next: &Level{}},
		{Handling: Hidden}, {Implied: true}, {holdsClaim: true}, {tells: factMore}, {hasProvenance: true}, {ruled: true}, {named: true},
	}
	assert.Len(t, fields, reflect.TypeFor[Field]().NumField(), "add the new part to appendRule, and here")

	levels := []*Level{{}, {Only: true}, {hasClaim: true}}
	for _, f := range append(fields, &Field{}) {
		levels = append(levels, &Level{Fields: []*Field{f}}, &Level{Rest: f})
	}
	var c Cache
	for _, level := range levels {
		assert.Same(t, level, c.ShareRequest(level))
		assert.Same(t, level, c.ShareRequest(new(*level)))
	}
	runtime.KeepAlive(levels)
}

func TestACacheKeepsNoLevelAlive(t *testing.T) {
	var c Cache
	level := weak.Make(c.ShareRequest(&Level{Only: true}))
	runtime.GC()
	assert.Nil(t, level.Value())
	runtime.KeepAlive(&c)
}
