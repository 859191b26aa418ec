package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpgov/mcpgov/oversight/approval"
)

const (
	webhookPostsAtOnce = 8
	webhookAttempts    = 3
	webhookTimeout     = 5 * time.Second
	// webhookPause comes before the second attempt, and twice that before the third.
	webhookPause = time.Second
)

// A notification is what -approval-webhook is sent.
type notification struct {
	approval.Request
	// URL is the request's page in the Portal, which is of no use without signing in.
	URL string `json:"url"`
	// Text is a line for a chat channel. It holds nothing that the caller wrote.
	Text string `json:"text"`
}

// A webhook is told of each new request for approval.
type webhook struct {
	url    string
	base   *url.URL
	client *http.Client
	logger *slog.Logger
	turns  chan struct{}
}

func newWebhook(address string, base *url.URL, logger *slog.Logger) webhook {
	return webhook{address, base, newServiceClient(), logger, make(chan struct{}, webhookPostsAtOnce)}
}

// notify is for mcpgov.Options.NotifyApproval, which runs it apart from the call, and for a limited time.
func (w webhook) notify(ctx context.Context, r approval.Request) {
	if err := w.deliver(ctx, r); err != nil {
		w.logger.WarnContext(ctx, "a request for approval was not posted to -approval-webhook; it is still in the inbox",
			"tenant", r.Tenant, "approvalId", r.ID, "error", err)
	}
}

func (w webhook) deliver(ctx context.Context, r approval.Request) error {
	link := approvalLink(w.base, r)
	body, err := json.Marshal(notification{r, link, fmt.Sprintf("A call of %s by %s waits for approval: %s", r.Tool, r.Client, link)})
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		transient, err := w.post(ctx, body)
		if !transient || attempt == webhookAttempts {
			return err
		}
		select {
		case <-time.After(time.Duration(attempt) * webhookPause):
		case <-ctx.Done():
			return err
		}
	}
}

// post also reports whether a failure may pass. No error holds the URL, which may have a key in it.
func (w webhook) post(ctx context.Context, body []byte) (transient bool, err error) {
	select {
	case w.turns <- struct{}{}:
		defer func() { <-w.turns }()
	case <-ctx.Done():
		return false, errors.New("other posts took every turn")
	}
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return false, errors.Unwrap(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := w.client.Do(req)
	if err != nil {
		return true, errors.Unwrap(err)
	}
	defer resp.Body.Close()
	if status := resp.StatusCode; status/100 != 2 {
		return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests, fmt.Errorf("it answered with status %d", status)
	}
	return false, nil
}
