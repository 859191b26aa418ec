package connections_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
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
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// connected runs a test on synctest's clock, with a replica at which "ana" is connected as "ana@crm".
func connected(t *testing.T, test func(*testing.T, *replica), change ...func(*mcpgov.Options)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := start(t, change...)
		r.connect(user("ana"), "ana@crm")
		test(t, r)
	})
}

// slowly has the provider take that long to answer, after it has rotated the token.
func (p *provider) slowly(delay time.Duration) {
	p.setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		p.issue(w, r)
		time.Sleep(delay)
		return true
	})
}

func TestARefusedTokenIsRefreshedOnceAcrossReplicas(t *testing.T) {
	t.Parallel()
	onThreeReplicas(t, func(t *testing.T, r []*replica) {
		r[0].connect(user("ana"), "ana@crm")
		for round := range 5 {
			r[0].provider.forgetAccess()
			var calls sync.WaitGroup
			for i := range 30 {
				calls.Go(func() { assert.Equal(t, "ana@crm", r[i%3].login(user("ana"))) })
			}
			calls.Wait()
			require.Equal(t, round+1, r[0].provider.refreshes())
		}
		assert.NotZero(t, r[0].listed()[0].RefreshedAt)
	})
}

func TestATokenIsRefreshedOnceJustBeforeItExpires(t *testing.T) {
	for life, due := range map[int]time.Duration{3600: 3590 * time.Second, 5: 4 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t)
			r.provider.life = life
			r.editProfile(func(p *mapping.AuthProfile) { p.Resource = "urn:acme:crm" })
			r.connect(user("ana"), "ana@crm")
			time.Sleep(due - time.Millisecond)
			require.Equal(t, "ana@crm", r.login(user("ana")))
			require.Zero(t, r.provider.refreshes())

			time.Sleep(time.Millisecond)
			r.provider.slowly(time.Second)
			var calls sync.WaitGroup
			for _, each := range []*replica{r, r, r.another(), r.another()} {
				calls.Go(func() { assert.Equal(t, payloadlog.OutcomeOK, each.call(user("ana"), write).Outcome) })
			}
			calls.Wait()
			require.Equal(t, 1, r.provider.refreshes())
			assert.Equal(t, "urn:acme:crm", r.provider.requests("refresh_token")[0].Get("resource"))
		})
	}
}

func TestARefreshOutlastsItsCallerAndIsStoredBeforeTheGatewayCloses(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		time.Sleep(time.Hour)
		r.provider.slowly(5 * time.Second)
		leaving := r.another()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		assert.Equal(t, payloadlog.OutcomeCanceled, leaving.callWith(ctx, user("ana"), read, `{}`).Outcome)
		assert.Equal(t, time.Second, time.Since(began))

		require.NoError(t, leaving.Close(t.Context()))
		assert.NotZero(t, r.listed()[0].RefreshedAt)
		assert.Equal(t, "ana@crm", r.login(user("ana")))
		assert.Equal(t, 1, r.provider.refreshes())
	})
}

// A faultyState asks a function before and after each write of an entry whose key has a prefix.
type faultyState struct {
	*memory.Store
	prefix        string
	before, after func() error
}

func (s faultyState) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	faulty := strings.HasPrefix(key, s.prefix)
	if faulty && s.before != nil {
		if err := s.before(); err != nil {
			return 0, err
		}
	}
	version, err := s.Store.Swap(ctx, tenant, key, old, value, expires)
	if faulty && s.after != nil && err == nil {
		err = s.after()
	}
	return version, err
}

func (r *replica) withFaults(s faultyState) *replica {
	s.Store = r.opts.Store.(*memory.Store)
	return r.another(func(o *mcpgov.Options) { o.Store = s })
}

func failing(times int64) func() error {
	var n atomic.Int64
	return func() error {
		if n.Add(1) <= times {
			return errors.New("the connection was lost")
		}
		return nil
	}
}

func TestALeaseThatIsNeverGivenBackHoldsUpCallsOnlyForAWhile(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		time.Sleep(time.Hour)
		crashed := r.withFaults(faultyState{prefix: "account-lease/", after: failing(1)}).call(user("ana"), read)
		require.True(t, crashed.Error.Retryable)
		require.Len(t, r.stored("account-lease/"), 1)
		assert.Equal(t, "ana@crm", r.login(user("ana")), "the wait is within a target's default timeout")
	})
}

func TestARotatedTokenSurvivesAStoreThatFailsForAMoment(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		for i, faults := range []faultyState{{prefix: "account/", before: failing(8)}, {prefix: "account/", after: failing(1)}} {
			time.Sleep(time.Hour)
			assert.Equal(t, "ana@crm", r.withFaults(faults).login(user("ana")))
			assert.Equal(t, "ana@crm", r.login(user("ana")))
			assert.Equal(t, i+1, r.provider.refreshes())
		}
	})
}

func TestARefreshBringsBackNoConnectionThatEndedMeanwhile(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		for _, reconnected := range []bool{true, false} {
			time.Sleep(time.Hour)
			r.provider.slowly(5 * time.Second)
			during := make(chan answer)
			go func() { during <- r.call(user("ana"), read) }()
			synctest.Wait()
			r.provider.setIntercept(nil)
			require.NoError(t, r.admin().Disconnect(t.Context(), r.listed()[0].ID))
			if reconnected {
				r.connect(user("ana"), "second@crm")
				assert.Equal(t, "second@crm", (<-during).Results.Login)
				assert.Equal(t, "second@crm", r.login(user("ana")))
			} else {
				(<-during).link(t)
				assert.Empty(t, r.stored("account/"))
			}
		}
	})
}

func TestARevokedGrantGivesTheLinkAgain(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		for _, c := range []struct {
			tool string
			wait time.Duration
		}{{read, 0}, {write, 0}, {write, time.Hour}} {
			r.provider.revokeAll()
			time.Sleep(c.wait)
			r.call(user("ana"), c.tool).link(t)
			assert.Empty(t, r.listed())
			r.connect(user("ana"), "again@crm")
			assert.Equal(t, "again@crm", r.login(user("ana")))
		}
	})
}

func TestAWriteWhoseTokenIsRefusedIsNotRepeated(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		r.provider.forgetAccess()
		refused := r.call(user("ana"), write)
		assert.Equal(t, http.StatusUnauthorized, refused.Error.Status)
		assert.True(t, refused.Error.Retryable)
		assert.Equal(t, 1, r.provider.apiCalls)
		assert.Equal(t, payloadlog.OutcomeOK, r.another().call(user("ana"), write).Outcome)
		assert.Equal(t, 1, r.provider.refreshes())
	})
}

func TestAWriteThatMayHaveActedIsNotInvitedAgainAfterA401(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		redirecting := r.another(func(o *mcpgov.Options) {
			o.Transport = inProcess{http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if req.Method == http.MethodPost && req.URL.Path == "/api/customers" {
					http.Redirect(w, req, "/api/customers/7", http.StatusSeeOther)
				} else {
					r.provider.ServeHTTP(w, req)
				}
			})}
		})
		for _, refuse := range []func(){r.provider.forgetAccess, r.provider.revokeAll} {
			refuse()
			a := redirecting.call(user("ana"), write)
			assert.Contains(t, a.Text, "may have acted")
			assert.Contains(t, a.Text, "not advised")
		}
	})
}

func TestOnlyTheIssuersWordThatAGrantHasEndedEndsAConnection(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		time.Sleep(time.Hour)
		for i, c := range []struct {
			status          int
			code            string
			retryable, link bool
		}{
			{status: 503, retryable: true},
			{status: 429, code: "slow_down", retryable: true},
			{status: 500, code: "invalid_grant", retryable: true},
			{status: 401, code: "invalid_client"},
			{status: 404},
			{status: 400, code: "unauthorized_client", link: true},
			{status: 200, code: "bad_refresh_token", link: true},
		} {
			r.provider.answerWith(c.status, c.code)
			a := r.call(user("ana"), read)
			assert.Equal(t, c.retryable, a.Error.Retryable, c)
			assert.Equal(t, c.link, a.Error.ConnectURL != "", c)
			assert.Equal(t, i+1, r.provider.refreshes(), "a refresh token is sent once for a call")
		}
		r.provider.setIntercept(func(http.ResponseWriter, *http.Request) bool { panic("a host's transport") })
		assert.Equal(t, payloadlog.OutcomeFailed, r.call(user("ana"), read).Outcome)

		r.provider.setIntercept(nil)
		assert.Equal(t, "ana@crm", r.login(user("ana")))
	})
}

func TestWithoutARefreshTokenAConnectionLastsAsLongAsItsToken(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.provider.noRefresh = true
		r.connect(user("ana"), "ana@crm")
		r.provider.life = 0
		r.connect(user("bo"), "bo@crm")

		time.Sleep(24 * time.Hour)
		r.link(user("ana"))
		assert.Equal(t, "bo@crm", r.login(user("bo")))
		assert.Len(t, r.listed(), 1)

		r.provider.revokeAll()
		r.connect(user("bo"), "again@crm")
		assert.Equal(t, "again@crm", r.login(user("bo")))
		assert.Zero(t, r.provider.refreshes())
	})
}

func TestAWrongKeyFailsCallsClearlyAndDestroysNoConnection(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		before := r.stored("account/")
		wrong := r.another(func(o *mcpgov.Options) { o.Cipher = fixture.Cipher(t, "wrong") })
		time.Sleep(time.Hour)
		a := wrong.call(user("ana"), read)
		assert.Contains(t, a.Text, "cannot be decrypted")
		assert.Empty(t, a.Error.ConnectURL)
		assert.Equal(t, before, r.stored("account/"))
		assert.Equal(t, "ana@crm", r.login(user("ana")))

		// A key that is lost for good leaves a way on.
		require.NoError(t, wrong.Accounts().Disconnect(t.Context(), user("ana"), wrong.listed()[0].ID))
		wrong.connect(user("ana"), "again@crm")
	})
}

func TestTokensThatAreCopiedToAnothersEntryCannotBeUsed(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		anas := r.stored("account/")[0]
		key, state := "account/"+r.connect(user("bo"), "bo@crm").ID, r.opts.Store.(store.State)
		bos, err := state.Load(t.Context(), fixture.Tenant, key)
		require.NoError(t, err)
		_, err = state.Swap(t.Context(), fixture.Tenant, key, bos.Version, anas.Value, time.Time{})
		require.NoError(t, err)
		assert.Contains(t, r.login(user("bo")), "cannot be decrypted")
	})
}

func TestAChangeOfKeyKeepsAConnectionEvenDuringItsRefresh(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		r.connect(user("idle"), "idle@crm")
		rotating := r.another(func(o *mcpgov.Options) { o.Cipher = fixture.Cipher(t, "new", "old") })
		time.Sleep(time.Hour)
		r.provider.slowly(5 * time.Second)
		during := make(chan string)
		go func() { during <- rotating.login(user("ana")) }()
		synctest.Wait()
		counts, err := rotating.Reencrypt(t.Context(), fixture.Platform, fixture.Tenant)
		require.NoError(t, err)
		assert.Equal(t, 2, counts.Reencrypted)
		assert.Equal(t, "ana@crm", <-during)

		time.Sleep(time.Hour)
		rotated := r.another(func(o *mcpgov.Options) { o.Cipher = fixture.Cipher(t, "new") })
		assert.Equal(t, "ana@crm", rotated.login(user("ana")))
		assert.Equal(t, "idle@crm", rotated.login(user("idle")))
	}, func(o *mcpgov.Options) { o.Cipher = fixture.Cipher(t, "old") })
}
