package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPublisherHasAServerAskedOnlyWithWhatIsOpenToOneOfItsToolsets(t *testing.T) {
	f := newFixture(t)
	url := f.get("targets/wiki").at("url").(string)
	open := func(target, profile string) {
		f.do("PUT targets/wiki", `{"url": "`+url+`", "publishers": `+target+`}`).want(http.StatusOK)
		f.do("PUT auth-profiles/wiki", `{"type": "bearer", "secret": "wiki", "targets": ["wiki"], "publishers": `+profile+`}`).want(http.StatusOK)
	}
	const server, mapping = `{"target": "wiki", "auth": "wiki"}`, `{"source": {"type": "mcp", "target": "wiki", "auth": "wiki"}}`
	const manifest = `{"mappings": [{"name": "docs-more", "source": {"type": "mcp", "target": "wiki", "auth": "wiki"}}]}`

	open(`["*-read"]`, `["docs-*"]`)
	f.as(team, "PUT mappings/docs-wiki", mapping).want(http.StatusOK)
	assert.Empty(t, f.as(team, "POST mappings/docs-wiki/drift", server).want(http.StatusOK).at("differences"))
	f.as(team, "POST mappings/wiki/drift", server).want(http.StatusForbidden)
	f.as(team, "PUT mappings/wiki", `{"nonsense"`).want(http.StatusForbidden)

	for closed, lists := range map[string][2]string{`target "wiki"`: {`[]`, `["*"]`}, `auth profile "wiki"`: {`["docs-a"]`, `["docs-b"]`}} {
		open(lists[0], lists[1])
		for line, body := range map[string]string{"PUT mappings/docs-wiki": mapping, "POST mappings/docs-wiki/drift": server, "POST apply": manifest} {
			assert.Contains(t, f.as(team, line, body).want(http.StatusForbidden).at("detail"), closed+" is open to none", line)
		}
	}
	open(`["*"]`, `["*"]`)
	f.as(team, "POST apply", manifest).want(http.StatusOK)
	f.as(team, "PUT mappings/docs-wiki/source", crmSource()).want(http.StatusOK)
	f.as(team, "DELETE mappings/docs-wiki", "").want(http.StatusNoContent)
}
