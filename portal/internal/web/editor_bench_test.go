package web_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/portal/internal/web"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// BenchmarkCheckingADraftOfKubernetes times the server's answer to one edit of a
// toolset that includes all 738 endpoints. It also reports the first answer, which
// counts the tokens of every schema.
func BenchmarkCheckingADraftOfKubernetes(b *testing.B) {
	for _, tokenizer := range []discovery.Tokenizer{discovery.Estimate{}, tokens.New()} {
		b.Run(tokenizer.Name(), func(b *testing.B) { checkKubernetes(b, tokenizer) })
	}
}

func checkKubernetes(b *testing.B, tokenizer discovery.Tokenizer) {
	corpus := os.Getenv("MCPGOV_CORPUS")
	if corpus == "" {
		b.Skip("set MCPGOV_CORPUS to a folder of API descriptions")
	}
	ctx, gateway := b.Context(), must(mcpgov.New(mcpgov.Options{Store: memory.New(), Tokenizer: tokenizer}))
	defer func() { require.NoError(b, gateway.Close(ctx)) }()
	acme := gateway.Admin(admin.actor(), "acme")
	api := must(openapi.Import(must(os.ReadFile(filepath.Join(corpus, "openapi", "kubernetes-all-2.0.json")))))
	must(acme.Mappings().Put(ctx, mapping.Mapping{Name: "cluster", API: api}))
	must(acme.Targets().Put(ctx, mapping.Target{Name: "cluster", URL: "https://cluster.example"}))
	stored := must(acme.Toolsets().Put(ctx, toolset.Toolset{
		Name: "k8s", Mappings: []toolset.Binding{{Mapping: "cluster", Target: "cluster", Include: []string{toolset.AllEndpoints}}},
	}))
	form := url.Values{
		"draft": {string(must(json.Marshal(stored)))}, "unreadable": {"{}"}, "name": {"k8s"}, "title": {"Edited"},
		"mappings[cluster].target": {"cluster"}, "mappings[cluster].include": stored.Mappings[0].Include,
	}.Encode()
	pages := web.New(web.Options{Gateway: gateway, Actor: func(*http.Request) (access.Actor, error) { return admin.actor(), nil }})
	check := func() {
		r, w := httptest.NewRequestWithContext(ctx, http.MethodPost, "/toolsets/acme/k8s/edit", strings.NewReader(form)), httptest.NewRecorder()
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		pages.ServeHTTP(w, r)
		require.Equal(b, http.StatusOK, w.Code)
		b.ReportMetric(float64(w.Body.Len()), "B/page")
	}
	start := time.Now()
	check()
	first := time.Since(start)
	for b.Loop() {
		check()
	}
	b.ReportMetric(float64(first.Milliseconds()), "ms/first")
}
