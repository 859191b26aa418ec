package calls_test

import (
	"context"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAnErrorStatusSaysWhetherARetryMayHelp(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, test := range []struct {
		status      int
		read, write bool
	}{{400, false, false}, {404, false, false}, {429, true, true}, {500, true, false}, {503, true, false}, {504, true, false}, {408, true, false}, {502, true, false}} {
		f.CRM.Reply(test.status, "")
		assert.Equal(t, test.read, f.Fails("support-list", `{}`).Retryable, test)
		told, record := f.Fails("support-create", `{"full_nm":"A"}`), f.LastRecord()
		assert.Equal(t, test.write, told.Retryable, test)
		assert.Equal(t, test.write, strings.Contains(told.Text, "A retry may help"), test)
		assert.Equal(t, test.read && !test.write, strings.Contains(told.Message, "may have acted"), test)
		assert.Equal(t, []int{test.status, test.status}, []int{told.Status, record.Status})
		assert.Equal(t, payloadlog.OutcomeFailed, record.Outcome)
		assert.Contains(t, told.Text, record.ExecutionID)
	}
	assert.Len(t, f.CRM.Received(), 16, "the gateway itself never retries")
}

func TestAnErrorBodyIsRenamedFilteredRedactedAndBounded(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", fixture.CustomerRules())
	f.CRM.Reply(http.StatusConflict, `{"error":"cust_no is locked","full_nm":"A","ssn":"078-05-1120","db_password":"hunter2"}`)
	told := f.Fails("support-get", `{"id":"7"}`)
	assert.JSONEq(t, `{"error":"id is locked","name":"A","db_password":"[REDACTED]"}`, told.Detail)
	assert.Contains(t, told.Text, told.Detail)

	f.CRM.Reply(http.StatusConflict, strings.Repeat("é ", 1<<15), "Content-Type", "text/plain")
	assert.Regexp(t, `^(é ){341}…$`, f.Fails("support-list", `{}`).Detail)
}

// dialing returns a transport whose every connection comes from dial.
func dialing(dial func() (net.Conn, error)) http.RoundTripper {
	return &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() }}
}

func TestAnErrorBodyShowsNoAddress(t *testing.T) {
	t.Parallel()
	crm := fixture.NewBackend(t)
	f := fixture.NewWith(t, mcpgov.Options{Transport: dialing(func() (net.Conn, error) { return net.Dial("tcp", crm.Listener.Addr().String()) })})
	for target, addresses := range map[string][]string{
		"http://crm.acme.example:8443": {
			"crm.acme.example", "CRM.Acme.Example", "crm.acme.example:8443", "http://db.example/x?y", "192.0.2.7:5432",
			"[2001:db8::1]:80", "db.internal", "localhost:6379",
		},
		"http://crm": {"crm:80"},
	} {
		fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "crm", URL: target})
		for _, address := range addresses {
			crm.Reply(http.StatusBadGateway, "crm cannot reach "+address+" today", "Content-Type", "text/plain")
			assert.Equal(t, "crm cannot reach [address] today", f.Fails("support-list", `{}`).Detail)
		}
	}
}

func TestATargetThatIsDownIsAnErrorWithoutItsAddress(t *testing.T) {
	t.Parallel()
	refused := &net.OpError{Op: "dial", Net: "tcp", Addr: &net.TCPAddr{IP: net.IPv4(192, 0, 2, 7), Port: 8443}, Err: syscall.ECONNREFUSED}
	f := fixture.NewWith(t, mcpgov.Options{Transport: dialing(func() (net.Conn, error) { return nil, refused })})
	told := f.Fails("support-create", `{"full_nm":"A"}`)
	assert.Contains(t, told.Message, "could not be reached")
	assert.True(t, told.Retryable, "nothing was sent")
	assert.NotRegexp(t, `192\.0\.2\.7|127\.0\.0\.1`, told.Text+fixture.Encoded(t, told))
	assert.Contains(t, f.LastRecord().Reason, "192.0.2.7:8443", "operators are told")
}

func TestAWriteThatWasCutOffMayHaveActed(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CRM.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	told := f.Fails("support-create", `{"full_nm":"A"}`)
	assert.Contains(t, told.Message, "may have acted")
	assert.False(t, told.Retryable)
	assert.NotContains(t, told.Text, "127.0.0.1")
}

func TestAResponseThatNeverEndsIsEndedByTheTimeout(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := fixture.NewBare(t, mcpgov.Options{Resolver: fixture.Pipes(t, func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		})})
		fixture.Edit(t, b.Config.Targets(), "crm", func(target *mapping.Target) { target.Timeout = mapping.Duration(50 * time.Millisecond) })

		began := time.Now()
		told := b.CallAs("helpdesk", "support-list")
		assert.Equal(t, 50*time.Millisecond, time.Since(began))
		assert.Contains(t, told.Text, "within 50ms")
		assert.Equal(t, payloadlog.OutcomeFailed, told.Outcome)
		assert.Contains(t, b.Reason(told), "within 50ms")
	})
}

func TestTheCallersOwnDeadlineIsNotBlamedOnTheTarget(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := fixture.NewBare(t, mcpgov.Options{Resolver: fixture.Pipes(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		result, err := b.Call(ctx, fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
		require.NoError(t, err)
		assert.Equal(t, payloadlog.OutcomeCanceled, result.Outcome)
		assert.Contains(t, result.Text, "stopped waiting")
	})
}

func TestARedirectToAnotherOriginIsNotFollowed(t *testing.T) {
	t.Parallel()
	f, elsewhere := fixture.New(t), fixture.NewBackend(t)
	f.CRM.Reply(http.StatusTemporaryRedirect, "Go to "+elsewhere.URL, "Location", elsewhere.URL)
	told := f.Fails("support-list", `{}`)
	assert.Equal(t, http.StatusTemporaryRedirect, told.Status)
	assert.NotContains(t, told.Text, "127.0.0.1")
	assert.Empty(t, elsewhere.Received())

	f.CRM.Reply(http.StatusFound, "", "Location", "/loop")
	assert.Equal(t, http.StatusFound, f.Fails("support-list", `{}`).Status)
}

func TestARedirectNeverPassesAReadOffAsAWrite(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for status, want := range map[int]string{301: "", 302: "", 303: http.MethodGet, 307: http.MethodPost, 308: http.MethodPost} {
		f.CRM.Handle(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", status)
			}
		})
		f.Succeeds("support-list", `{}`)
		if want == "" {
			assert.Equal(t, status, f.Fails("support-create", `{"full_nm":"A"}`).Status)
			continue
		}
		f.Succeeds("support-create", `{"full_nm":"A"}`)
		assert.Equal(t, want+" /moved", f.CRM.Last().Method+" "+f.CRM.Last().URI)
	}
}
