package limits_test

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
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAStuckTargetIsCappedThroughChangesAndStarvesNoOther(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var stuck atomic.Int64
		release := make(chan struct{})
		b := fixture.NewBare(t, mcpgov.Options{Transport: answering(func(r *http.Request) {
			if r.URL.Host != "healthy.test" {
				stuck.Add(1)
				<-release
			}
		})})
		fixture.Put(t, b.Config.Targets(), mapping.Target{Name: "crm", URL: "http://stuck.test", MaxConcurrent: 2})
		fixture.Put(t, b.Config.Targets(), mapping.Target{Name: "healthy", URL: "http://healthy.test"})
		other := fixture.CRMToolset("other", "list")
		other.Mappings[0].Target = "healthy"
		fixture.Put(t, b.Config.Toolsets(), other)

		var calls sync.WaitGroup
		for range 2 {
			calls.Go(func() { assert.False(t, b.CallAs("helpdesk", "support-list").IsError()) })
		}
		synctest.Wait()
		fixture.Edit(t, b.Config.Targets(), "crm", func(target *mapping.Target) { target.Name, target.URL = "renamed", "http://moved.test" })
		began := time.Now()
		assert.False(t, b.CallAs("helpdesk", "other-list").IsError())
		assert.Zero(t, time.Since(began))

		told := b.CallAs("sales", "support-list")
		assert.Equal(t, 2*time.Second, time.Since(began))
		assert.Equal(t, payloadlog.OutcomeThrottled, told.Outcome)
		assert.Contains(t, string(told.Structured), `"retryable":true,"retryAfterSeconds":2`)
		assert.Contains(t, b.Reason(told), `"renamed"`)
		assert.EqualValues(t, 2, stuck.Load())

		close(release)
		calls.Wait()
		assert.Equal(t, 10, allowed(b, "sales", "support-list"))
	})
}

func TestABurstPastTheDefaultCapWaitsItsTurn(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		b := fixture.NewBare(t, mcpgov.Options{Transport: answering(func(*http.Request) {
			sent.Add(1)
			time.Sleep(time.Second)
		})})
		var calls sync.WaitGroup
		for range 600 {
			calls.Go(func() { assert.False(t, b.CallAs("helpdesk", "support-list").IsError()) })
		}
		synctest.Wait()
		assert.EqualValues(t, mapping.DefaultMaxConcurrent*3/4, sent.Load(), "the rest is kept for other clients")
		calls.Wait()
	})
}

func TestAClientWhoseCallsHangLeavesTurnsForAnother(t *testing.T) {
	t.Parallel()
	for _, turns := range []int{4, 10, mapping.DefaultMaxConcurrent} {
		synctest.Test(t, func(t *testing.T) {
			release := make(chan struct{})
			b := fixture.NewBare(t, mcpgov.Options{Transport: answering(func(r *http.Request) {
				if r.Method == http.MethodGet {
					<-release
				}
			})})
			fixture.Edit(t, b.Config.Targets(), "crm", func(target *mapping.Target) { target.MaxConcurrent = turns })
			var greedy sync.WaitGroup
			for range 2000 { // They fill the line too.
				greedy.Go(func() { b.CallAs("helpdesk", "support-list") })
			}
			synctest.Wait()

			began := time.Now()
			var others sync.WaitGroup
			for range 20 {
				others.Go(func() {
					result, err := b.Call(t.Context(), access.Caller{Tenant: fixture.Tenant, Client: "sales"},
						mcpgov.Request{Tool: "support-create", Arguments: []byte(`{"full_nm":"Ann"}`)})
					if assert.NoError(t, err) {
						assert.False(t, result.IsError(), result.Text)
					}
				})
			}
			others.Wait()
			assert.Zero(t, time.Since(began))
			close(release)
			greedy.Wait()
		})
	}
}

func TestTheCapCountsRESTAndSOAPAndMCPCallsTogether(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "wiki", API: fixture.NewWiki(t).DiscoverTools()})
	wiki := fixture.CRMToolset("wiki", "find")
	wiki.Mappings[0].Mapping = "wiki"
	fixture.Put(t, f.Config.Toolsets(), wiki)
	fixture.Edit(t, f.Config.Targets(), "crm", func(target *mapping.Target) { target.MaxConcurrent = 1 })
	arrived, release := f.CRM.Hold()
	held := fixture.Start(f.CallRequest("support-list", `{}`))
	fixture.Receive(t, arrived)

	for _, refused := range []<-chan fixture.Answer{fixture.Start(f.CallRequest("billing-find", `{"customer":1}`)), fixture.Start(f.CallRequest("wiki-find", `{}`))} {
		assert.Contains(t, fixture.Receive(t, refused).Body, "too many calls under way")
	}
	release()
	assert.False(t, fixture.Receive(t, held).Result.IsError)
	assert.Len(t, f.CRM.Received(), 1)
}

func TestAPanicInTheSecretSourceOrTheTransportFailsThatCallAlone(t *testing.T) {
	t.Parallel()
	var broken string
	trip := func(part string) {
		if broken == part {
			panic(part)
		}
	}
	b := fixture.NewBare(t, mcpgov.Options{
		Transport: answering(func(*http.Request) { trip("transport") }),
		Secrets:   func(context.Context, string, string) (string, error) { trip("source"); return "plain-old-words", nil },
	})
	fixture.Edit(t, b.Config.Targets(), "crm", func(target *mapping.Target) { target.MaxConcurrent = 1 })
	fixture.Put(t, b.Config.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Bearer, Secret: "word", Targets: []string{"crm"}})
	fixture.Edit(t, b.Config.Toolsets(), "support", func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })
	for _, broken = range []string{"transport", "source"} {
		assert.Equal(t, "panic: "+broken, b.Reason(b.CallAs("helpdesk", "support-list")))
		broken = ""
		assert.False(t, b.CallAs("helpdesk", "support-list").IsError(), "its place at the target is free again")
	}
}

func TestATransportThatPanicsWhileASessionIsEndedHarmsNothing(t *testing.T) {
	t.Parallel()
	var panicked atomic.Bool
	w := fixture.NewWiki(t)
	b := fixture.NewBare(t, mcpgov.Options{Transport: fixture.RoundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodDelete {
			panicked.Store(true)
			panic("transport")
		}
		r.Header.Set("Authorization", "Bearer "+fixture.WikiToken)
		return w.HTTP.Client().Transport.RoundTrip(r)
	})})
	_, err := b.DiscoverAt(t.Context(), fixture.Platform, fixture.Tenant, mapping.Target{Name: "wiki", URL: w.HTTP.URL}, nil)
	require.NoError(t, err)
	require.NoError(t, b.Close(t.Context()))
	assert.True(t, panicked.Load())
}
