package front

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
)

const (
	keepAliveInterval = 15 * time.Second
	reopenDelay       = 500 * time.Millisecond
)

// A subscription is what a client wants to hear of.
type subscription struct {
	// id is that of the subscriptions/listen request; before 2026-07-28 there is none.
	id     any
	filter mcp.SubscriptionFilter
}

func newSubscription(id any, want mcp.SubscriptionFilter) *subscription {
	return &subscription{id, mcp.SubscriptionFilter{ToolsListChanged: want.ToolsListChanged, PromptsListChanged: want.PromptsListChanged}}
}

// legacySubscription is everything: older clients have no way to choose.
func legacySubscription() subscription {
	return subscription{filter: mcp.SubscriptionFilter{ToolsListChanged: true, PromptsListChanged: true}}
}

func (s subscription) notification(method string) mcp.JSONRPCNotification {
	n := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{Method: method}}
	if s.id != nil {
		n.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: s.id}
	}
	return n
}

// changes returns the notifications owed to a subscriber who saw before and would now see after.
func (s subscription) changes(before, after View) []mcp.JSONRPCNotification {
	var owed []mcp.JSONRPCNotification
	sameTool := func(a, b serve.ListedTool) bool { return bytes.Equal(a.JSON, b.JSON) }
	if s.filter.ToolsListChanged && !slices.EqualFunc(before.Tools(), after.Tools(), sameTool) {
		owed = append(owed, s.notification(mcp.MethodNotificationToolsListChanged))
	}
	// A prompt's text is not in the list.
	samePrompt := func(a, b serve.Prompt) bool { return a.Name == b.Name && a.Title == b.Title }
	if s.filter.PromptsListChanged && !slices.EqualFunc(before.Prompts(), after.Prompts(), samePrompt) {
		owed = append(owed, s.notification(mcp.MethodNotificationPromptsListChanged))
	}
	return owed
}

// A watch follows one caller from view to view. Each is compared with the one
// before, so a change is never lost, however late the watch starts.
type watch struct {
	view   View
	reopen func() (View, error)
	logger *slog.Logger
	// keepAlive, if set, is called at every keepAliveInterval. The caller is then
	// authenticated again too, since a credential expires without any change.
	keepAlive func() error
}

// run sends the subscriber each change, until ctx is done, the gateway closes,
// sending fails, or the caller is no longer authenticated. It returns which.
func (w *watch) run(ctx context.Context, sub subscription, send func(mcp.JSONRPCNotification) error) error {
	due := time.Now().Add(keepAliveInterval)
	failing := false
	for {
		if err := w.wait(ctx, &due); err != nil {
			return err
		}
		next, err := w.reopen()
		if errors.Is(err, serve.ErrUnauthenticated) {
			return err
		}
		if err != nil {
			// The old view is still out of date, so the next wait returns at once.
			if !failing {
				logFailure(ctx, w.logger, err)
			}
			failing = true
			if err := sleep(ctx, reopenDelay); err != nil {
				return err
			}
			continue
		}
		failing = false
		for _, n := range sub.changes(w.view, next) {
			if err := send(n); err != nil {
				return err
			}
		}
		w.view = next
	}
}

// wait returns nil when it is time to reopen: the view may be out of date, or a
// keep-alive was due and has been sent.
func (w *watch) wait(ctx context.Context, due *time.Time) error {
	if w.keepAlive == nil {
		return w.view.Wait(ctx)
	}
	until, cancel := context.WithDeadline(ctx, *due)
	defer cancel()
	err := w.view.Wait(until)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if until.Err() == nil {
		return err
	}
	*due = time.Now().Add(keepAliveInterval)
	return w.keepAlive()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
