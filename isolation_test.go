package mcpgov_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/backstage"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAStuckTargetIsCappedThroughChangesAndStarvesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck atomic.Int64
		release := make(chan struct{})
		b := newBare(t, mcpgov.Options{Transport: answering(func(r *http.Request) {
			if r.URL.Host != "healthy.test" {
				stuck.Add(1)
				<-release
			}
		})})
		put(t, b.admin.Targets(), mapping.Target{Name: "crm", URL: "http://stuck.test", MaxConcurrent: 2})
		put(t, b.admin.Targets(), mapping.Target{Name: "healthy", URL: "http://healthy.test"})
		other := crmToolset("other", "list")
		other.Mappings[0].Target = "healthy"
		put(t, b.admin.Toolsets(), other)

		var calls sync.WaitGroup
		for range 2 {
			calls.Go(func() { assert.False(t, b.call("helpdesk", "support-list").IsError()) })
		}
		synctest.Wait()
		edit(t, b.admin.Targets(), "crm", func(target *mapping.Target) { target.Name, target.URL = "renamed", "http://moved.test" })
		began := time.Now()
		assert.False(t, b.call("helpdesk", "other-list").IsError())
		assert.Zero(t, time.Since(began))

		told := b.call("sales", "support-list")
		assert.Equal(t, 2*time.Second, time.Since(began))
		assert.Equal(t, payloadlog.OutcomeThrottled, told.Outcome)
		assert.Contains(t, string(told.Structured), `"retryable":true,"retryAfterSeconds":2`)
		assert.Contains(t, b.reason(told), `"renamed"`)
		assert.EqualValues(t, 2, stuck.Load())

		close(release)
		calls.Wait()
		assert.Equal(t, 10, b.allowed("sales", "support-list"))
	})
}

func TestABurstPastTheDefaultCapWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		b := newBare(t, mcpgov.Options{Transport: answering(func(*http.Request) {
			sent.Add(1)
			time.Sleep(time.Second)
		})})
		var calls sync.WaitGroup
		for range 600 {
			calls.Go(func() { assert.False(t, b.call("helpdesk", "support-list").IsError()) })
		}
		synctest.Wait()
		assert.EqualValues(t, mapping.DefaultMaxConcurrent, sent.Load())
		calls.Wait()
	})
}

func TestTheCapCountsRESTAndSOAPAndMCPCallsTogether(t *testing.T) {
	f := soapFixture(t, nil)
	put(t, f.admin.Mappings(), mapping.Mapping{Name: "wiki", API: newWikiFixture(t).discover()})
	wiki := crmToolset("wiki", "find")
	wiki.Mappings[0].Mapping = "wiki"
	put(t, f.admin.Toolsets(), wiki)
	edit(t, f.admin.Targets(), "crm", func(target *mapping.Target) { target.MaxConcurrent = 1 })
	arrived, release := f.crm.hold()
	held := start(f.callRequest("support-list", `{}`))
	receive(t, arrived)

	for _, refused := range []<-chan answer{start(f.callRequest("billing-find", `{"customer":1}`)), start(f.callRequest("wiki-find", `{}`))} {
		assert.Contains(t, receive(t, refused).body, "too many calls under way")
	}
	release()
	assert.False(t, receive(t, held).Result.IsError)
	assert.Len(t, f.crm.received(), 1)
}

func TestAPanicInTheSecretSourceOrTheTransportFailsThatCallAlone(t *testing.T) {
	var broken string
	trip := func(part string) {
		if broken == part {
			panic(part)
		}
	}
	b := newBare(t, mcpgov.Options{
		Transport: answering(func(*http.Request) { trip("transport") }),
		Secrets:   func(context.Context, string, string) (string, error) { trip("source"); return "plain-old-words", nil },
	})
	edit(t, b.admin.Targets(), "crm", func(target *mapping.Target) { target.MaxConcurrent = 1 })
	put(t, b.admin.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Bearer, Secret: "word", Targets: []string{"crm"}})
	edit(t, b.admin.Toolsets(), "support", func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })
	for _, broken = range []string{"transport", "source"} {
		assert.Equal(t, "panic: "+broken, b.reason(b.call("helpdesk", "support-list")))
		broken = ""
		assert.False(t, b.call("helpdesk", "support-list").IsError(), "its place at the target is free again")
	}
}

func TestATransportThatPanicsWhileASessionIsEndedHarmsNothing(t *testing.T) {
	var panicked atomic.Bool
	w := newWikiFixture(t)
	b := newBare(t, mcpgov.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodDelete {
			panicked.Store(true)
			panic("transport")
		}
		r.Header.Set("Authorization", "Bearer "+wikiToken)
		return w.http.Client().Transport.RoundTrip(r)
	})})
	_, err := backstage.Of(b.Gateway).Discover(t.Context(), platform, tenant, mapping.Target{Name: "wiki", URL: w.http.URL}, nil)
	require.NoError(t, err)
	require.NoError(t, b.Close(t.Context()))
	assert.True(t, panicked.Load())
}
