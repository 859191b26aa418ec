package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUsageTakesEachParameter(t *testing.T) {
	f := newFixture(t)
	must(f.call(f.secret))
	for query, calls := range map[string]int{
		"": 1, "toolset=support": 1, "toolset=other": 0, "tool=$TOOL": 1, "tool=other": 0,
		"by=key&client=helpdesk": 1, "by=client&client=spare": 0,
		"since=2001-01-01T00:00:00+02:00": 1, "until=2001-01-01T00:00:00Z": 0,
	} {
		assert.EqualValues(t, calls, f.get("usage?"+query).at("total.calls"), query)
	}

	busiest := f.get("usage?by=client&sort=calls&limit=1")
	assert.Equal(t, []any{"helpdesk"}, busiest.at("items.*.name"))
	assert.NotEmpty(t, busiest.at("items.0.lastUsed"))
	unused := f.get("usage?by=client&sort=calls&after=" + busiest.at("next").(string))
	assert.Contains(t, unused.at("items"), map[string]any{"id": unused.at("items.0.id"), "name": "spare", "calls": 0.0, "failures": 0.0})

	for _, query := range []string{"by=colour", "sort=colour", "after=!", "client=helpdesk", "by=key&tool=$TOOL", "since=2999-01-01T00:00:00Z"} {
		f.do("GET usage?"+query, "").want(http.StatusUnprocessableEntity)
	}
}
