package operation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/source/operation"
)

func TestPathsThatDifferInAWordOrInLengthAreToldApartWithoutAllocating(t *testing.T) {
	quarantined := operation.Parse("GET api.example.com/v1/orders/{}")
	assert.True(t, quarantined.Overlaps(operation.Parse("GET api.example.com/v1/orders/7")))
	assert.False(t, quarantined.Overlaps(operation.Parse("GET api.example.com/v1/orders/7/lines")))
	for _, name := range []string{"GET api.example.com/v1/users/{}", "GET api.example.com/v1/orders"} {
		other := operation.Parse(name)
		assert.False(t, quarantined.Overlaps(other), name)
		assert.Zero(t, testing.AllocsPerRun(10, func() { quarantined.Overlaps(other) }), name)
	}
}
