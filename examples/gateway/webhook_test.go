package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight/approval"
)

func TestTheWebhookGetsEachNewRequestOnceWithALinkThatAnApproverCanFollow(t *testing.T) {
	posted := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- string(body)
	}))
	defer hook.Close()
	server := startHolding(t, "-approval-webhook", hook.URL, "-approver-groups", "legal,finance")
	key := server.newKey()
	server.ping(key)
	waiting := server.ping(key).body

	body := <-posted
	n := decode[notification](t, body)
	assert.Contains(t, waiting, n.ID)
	assert.Equal(t, server.url+"/admin/approvals/acme/"+n.ID, n.URL)
	assert.Contains(t, n.Text, n.URL)
	assert.NotContains(t, body, "value-of-the-secret")
	assert.NotContains(t, body, key)

	page := strings.TrimPrefix(n.URL, server.url)
	assert.Equal(t, signInPath+"?next="+url.QueryEscape(page), server.send("GET", page, "").header.Get("Location"))
	in := server.signIn(approverToken, page)
	assert.Equal(t, page, in.header.Get("Location"))
	require.Len(t, in.cookies, 1)
	assert.Equal(t, http.StatusSeeOther, server.send("POST", page+"/approve", "", "Cookie", sessionCookie+"="+in.cookies[0].Value).status)
	assert.Contains(t, server.ping(key).body, "pong")

	require.Equal(t, 0, server.stop())
	assert.Empty(t, posted)
}

// A hook is the transport of a webhook's client.
type hook func(*http.Request) (status int, err error)

func (h hook) RoundTrip(r *http.Request) (*http.Response, error) {
	status, err := h(r)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: status, Body: http.NoBody}, nil
}

func (h hook) webhook(log *output) webhook {
	w := newWebhook("https://chat.example/hooks/key-in-the-url", &url.URL{}, slog.New(slog.NewTextHandler(log, nil)))
	w.client.Transport = h
	return w
}

func TestTheWebhookIsTriedAgainOnlyIfItsFailureMayPass(t *testing.T) {
	const unreachable = 0
	for name, c := range map[string]struct {
		answers []int
		lost    bool
	}{
		"recovers":   {[]int{unreachable, 429, 204}, false},
		"stays down": {[]int{503, 500, unreachable}, true},
		"refuses":    {[]int{403}, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var log output
			left := c.answers
			hook(func(*http.Request) (status int, err error) {
				if status, left = left[0], left[1:]; status == unreachable {
					err = errors.New("connection refused")
				}
				return status, err
			}).webhook(&log).notify(t.Context(), approval.Request{ID: "r1"})
			assert.Empty(t, left, name)
			assert.Equal(t, c.lost, strings.Contains(log.String(), "approvalId=r1"), name)
			assert.NotContains(t, log.String(), "key-in-the-url", name)
		})
	}
}

func TestASilentWebhookGetsFewPostsAtOnceAndEveryLossIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			log       output
			posts     atomic.Int64
			notifying sync.WaitGroup
		)
		w := hook(func(r *http.Request) (int, error) {
			posts.Add(1)
			<-r.Context().Done()
			return 0, r.Context().Err()
		}).webhook(&log)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		for range 200 {
			notifying.Go(func() { w.notify(ctx, approval.Request{}) })
		}
		synctest.Wait()
		assert.EqualValues(t, webhookPostsAtOnce, posts.Load())
		notifying.Wait()
		assert.Equal(t, 200, strings.Count(log.String(), "was not posted"))
	})
}

func TestACallDoesNotWaitForTheWebhookButStoppingDoes(t *testing.T) {
	var posts atomic.Int64
	answered := make(chan struct{})
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if <-answered; posts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer hook.Close()
	server := startHolding(t, "-approval-webhook", hook.URL)
	assert.Contains(t, server.ping(server.newKey()).body, "needs approval")
	close(answered)
	require.Equal(t, 0, server.stop())
	assert.EqualValues(t, 2, posts.Load())
}
