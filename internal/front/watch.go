package front

import (
	"context"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A subscription is what a client wants to hear of.
type subscription struct {
	// id is that of the subscriptions/listen request; before 2026-07-28 there is none.
	id     any
	filter mcp.SubscriptionFilter
	// call is that of each of the filter's URIs, but for the URI.
	call call
}

func newSubscription(ctx context.Context, id any, req *mcp.SubscriptionsListenRequest) *subscription {
	c := newCall(ctx, serve.Subscribe, "", req.Header, req.Params.Meta, mcp.MultiRoundTripParams{})
	c.Client.LogLevel = "" // The stream carries no log lines.
	return &subscription{id, req.Params.Notifications, c}
}

// legacySubscription is everything: older clients have no way to choose.
func legacySubscription() subscription {
	return subscription{filter: mcp.SubscriptionFilter{ToolsListChanged: true, PromptsListChanged: true, ResourcesListChanged: true}}
}

func (s subscription) notification(method string) mcp.JSONRPCNotification {
	n := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{Method: method}}
	if s.id != nil {
		n.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: s.id}
	}
	return n
}

func (s subscription) acknowledgement() mcp.JSONRPCNotification {
	n := s.notification(mcp.MethodNotificationSubscriptionsAcknowledged)
	n.Params.AdditionalFields = map[string]any{"notifications": s.filter}
	return n
}

func (s subscription) update(uri string) mcp.JSONRPCNotification {
	n := s.notification(mcp.MethodNotificationResourceUpdated)
	n.Params.AdditionalFields = map[string]any{"uri": uri}
	return n
}

// changes returns the notifications owed to a subscriber who saw before and would now see after.
func (s subscription) changes(before, after serve.Offer) []mcp.JSONRPCNotification {
	var owed []mcp.JSONRPCNotification
	if s.filter.ToolsListChanged && !slices.EqualFunc(before.Tools(), after.Tools(), serve.ListedTool.Equal) {
		owed = append(owed, s.notification(mcp.MethodNotificationToolsListChanged))
	}
	differ := func(kind mapping.Kind) bool {
		return !slices.EqualFunc(before.Items(kind), after.Items(kind), serve.ListedTool.Equal)
	}
	if s.filter.PromptsListChanged && differ(mapping.Prompt) {
		owed = append(owed, s.notification(mcp.MethodNotificationPromptsListChanged))
	}
	if s.filter.ResourcesListChanged && (differ(mapping.Resource) || differ(mapping.Template)) {
		owed = append(owed, s.notification(mcp.MethodNotificationResourcesListChanged))
	}
	return owed
}

// follow sends the subscriber each change, until the watch or the sending fails.
func (s subscription) follow(ctx context.Context, w *serve.Watch, send func(mcp.JSONRPCNotification) error) error {
	for {
		before := w.Current
		if err := w.Next(ctx); err != nil {
			return err
		}
		for _, n := range s.changes(before, w.Current) {
			if err := send(n); err != nil {
				return err
			}
		}
	}
}
