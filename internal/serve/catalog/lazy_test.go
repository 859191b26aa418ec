package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALazyValueKeepsItsFirstSuccessAndNoFailure(t *testing.T) {
	var l lazy[string]
	assert.Panics(t, func() { l.get(func() string { panic("broken") }) })
	_, err := l.try(func() (string, error) { return "partial", assert.AnError })
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, "first", l.get(func() string { return "first" }))
	assert.Equal(t, "first", l.get(func() string { return "second" }))
}
