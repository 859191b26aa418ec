package downstream

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access"
)

func TestOnlyTheSubjectsWhoCalledLastKeepAnExchangedToken(t *testing.T) {
	var slots subjectSlots
	slotOf := func(n int) *tokenSlot {
		return slots.slot(subjectOf(access.Caller{Token: access.NewToken(strconv.Itoa(n))}))
	}
	regular, occasional := slotOf(-1), slotOf(-2)
	for n := range 2 * maxSubjects {
		slotOf(n)
		slotOf(-1)
	}
	assert.Len(t, slots.bySubject, maxSubjects)
	assert.Equal(t, maxSubjects, slots.order.Len())
	assert.Same(t, regular, slotOf(-1))
	assert.NotSame(t, occasional, slotOf(-2))
}
