package fieldmap

import (
	"reflect"
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
)

func TestEveryPartOfARuleKeepsLevelsApart(t *testing.T) {
	fields := []Field{
		{Source: "a"}, {Exposed: "a"}, {Next: &ObjectRules{}},
		{Handling: Hidden}, {Implied: true}, {holdsClaim: true}, {tells: factMore}, {hasProvenance: true}, {ruled: true}, {named: true},
		{unchecked: true},
		{details: &details{description: "a"}}, {details: &details{fixed: []byte("a")}}, {details: &details{claim: &Claim{}}}, {details: &details{within: "a"}},
	}
	assert.Len(t, fields, reflect.TypeFor[Field]().NumField()-1+reflect.TypeFor[details]().NumField(), "add the new part to appendRule, and here")

	levels := []*ObjectRules{{}, {Only: true}, {hasClaim: true}}
	for _, f := range append(fields, Field{}) {
		levels = append(levels, &ObjectRules{Fields: []Field{f}}, &ObjectRules{Rest: &f})
	}
	var c Cache
	for _, object := range levels {
		assert.Same(t, object, c.ShareRequest(object))
		assert.Same(t, object, c.ShareRequest(new(*object)))
	}
	runtime.KeepAlive(levels)
}

func TestACacheKeepsNoLevelAlive(t *testing.T) {
	var c Cache
	object := weak.Make(c.ShareRequest(&ObjectRules{Only: true}))
	runtime.GC()
	assert.Nil(t, object.Value())
	runtime.KeepAlive(&c)
}
