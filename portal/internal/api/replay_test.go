package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPlanReplaysThePeriodThatItIsGiven(t *testing.T) {
	f := newFixture(t)
	must(f.call(f.secret))
	const switchOff = `{"clients": [{"name": "helpdesk", "active": false}]}`
	for _, period := range []string{"24h", "7d"} {
		plan := f.do("POST plan?replay="+period, switchOff).want(http.StatusOK)
		assert.EqualValues(t, 1, plan.at("replay.calls"))
		assert.EqualValues(t, 1, plan.at("replay.newlyRefused"))
		assert.Equal(t, "support-listCustomers", plan.at("replay.examples.0.tool"))
	}
	assert.Nil(t, f.do("POST plan", switchOff).want(http.StatusOK).at("replay"))
	for _, line := range []string{"POST plan?replay=week", "POST plan?replay=0s", "POST plan?replay=-1h", "POST apply?replay=24h"} {
		assert.Contains(t, f.do(line, switchOff).want(http.StatusUnprocessableEntity).body, "replay", line)
	}
	f.as(viewer, "POST plan?replay=24h", `{"tenant": "acme"}`).want(http.StatusForbidden)
}
