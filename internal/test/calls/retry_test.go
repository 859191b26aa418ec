package calls_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestARedirectNeverRepeatsAWriteNorDropsABody(t *testing.T) {
	t.Parallel()
	f := newItemsFixture(t, itemsAPI(t, "    query:\n", "    get:\n", "    get:\n      operationId: list", "    head:\n      operationId: list"))
	sentSince := func(before int) (sent []string) {
		for _, r := range f.CRM.Received()[before:] {
			sent = append(sent, strings.TrimSpace(r.Method+" "+r.Header.Get("X-Method-Override")))
		}
		return sent
	}
	for _, c := range []struct {
		tool, arguments string
		statuses        []int
		to              string
		sent            []string
	}{
		{"purge", `{"X-Trace":"1"}`, []int{303, 307, 429}, "/done", []string{"POST DELETE", "GET", "GET"}},
		{"purge", `{"X-Trace":"1"}`, []int{307, 307}, "/v2/purge", []string{"POST DELETE"}},
		{"change", `{"id":"7","X-HTTP-Method":"PUT"}`, []int{307, 429}, "/moved", []string{"POST", "POST"}},
		{"tunnel", `{"id":"7","_method":"DELETE"}`, []int{302, 200}, "/moved?_method=DELETE", []string{"GET"}},
		{"filter", `{"page":2}`, []int{301, 200}, "/moved", []string{"GET"}},
	} {
		before := len(f.CRM.Received())
		f.CRM.Handle(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", c.to)
			w.WriteHeader(c.statuses[min(len(sentSince(before)), len(c.statuses))-1])
		})
		told, hints := f.Fails("support-"+c.tool, c.arguments), hints(f.Client, "support-"+c.tool)
		assert.Equal(t, c.sent, sentSince(before), c)
		assert.Equal(t, !hints.ReadOnly, strings.Contains(told.Message, "may have acted"), c)
		assert.False(t, told.Retryable && !hints.ReadOnly, c)
	}
}

func TestEvenAnIdempotentWriteIsNeitherRepeatedNorAdvisedAgain(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	arguments := publishWrites(t, f.Config)["writes-empty"]
	fixture.Edit(t, f.Config.Mappings(), "writes", func(m *mapping.Mapping) {
		m.Endpoints = map[string]mapping.Rules{"empty": {Hints: mapping.StatedHints{Idempotent: new(true)}}}
	})
	f.Succeeds("writes-empty", arguments)
	f.CRM.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	told := f.Fails("writes-empty", arguments)
	assert.False(t, told.Retryable)
	assert.Contains(t, told.Message, "may have acted")
	assert.Len(t, f.CRM.Received(), 2)
}

func TestAWriteThatPanickedMayHaveActed(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Transport: fixture.RoundTripper(func(*http.Request) (*http.Response, error) { panic("halfway") })})
	assert.Contains(t, f.Fails("support-create", `{"full_nm":"A"}`).Message, "may have acted")
	assert.NotContains(t, f.Fails("support-list", `{}`).Message, "may have acted")
}

func TestASOAPServiceThatFailsMayHaveActed(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	for status, body := range map[int]string{500: `<s:Fault><faultcode>s:Server</faultcode><faultstring>Busy</faultstring></s:Fault>`, 503: ""} {
		f.ReplySOAP(status, body)
		told := f.Fails("billing-find", `{"customer":7}`)
		assert.False(t, told.Retryable, status)
		assert.Contains(t, told.Message, "may have acted", status)
	}
}

func TestAnUpstreamsWriteMayHaveActedOnceItWasSent(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		at               string
		status           int
		body             string
		retryable, acted bool
	}{
		{"initialize", 503, "", true, false},
		{"tools/call", 429, "", true, false},
		{"tools/call", 503, "", false, true},
		{"tools/call", 404, "", false, true},
		{"tools/call", 400, "The session ID could not be saved", false, true},
		{"tools/call", 200, `{"id":2,"error":{"code":-32603,"message":"Oops"}}`, false, true},
		{"tools/call", 200, `{"id":2,"result":{"isError":true}}`, false, true},
	} {
		w, front := fixture.NewWiki(t), fixture.NewBackend(t)
		front.Handle(func(rw http.ResponseWriter, r *http.Request) {
			if body := front.Last().Body; !strings.Contains(body, `"`+c.at+`"`) {
				r.Body = io.NopCloser(strings.NewReader(body))
				w.HTTP.Config.Handler.ServeHTTP(rw, r)
				return
			}
			rw.WriteHeader(c.status)
			_, _ = io.WriteString(rw, c.body)
		})
		fixture.Put(t, w.Config.Targets(), mapping.Target{Name: "wiki", URL: front.URL})
		told := w.Fails("wiki-find", `{}`)
		assert.Equal(t, []bool{c.retryable, c.acted}, []bool{told.Retryable, strings.Contains(told.Message, "may have acted")}, c)
		assert.Equal(t, 1, strings.Count(fmt.Sprint(front.Received()), `"`+c.at+`"`), c)
	}
}
