package main

import (
	"context"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// This file is the server as it was before it was governed: one tool, its own
// authentication, and a Go function that is not yet a tool.

func newHost() *server.MCPServer {
	s := server.NewMCPServer("helpdesk", "1.0.0")
	s.AddTool(mcp.NewTool("whoami", mcp.WithDescription("Say who is signed in.")),
		func(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(userFrom(ctx).name), nil
		})
	return s
}

type user struct {
	name  string
	roles []string
}

type userKey struct{}

func userFrom(ctx context.Context) user {
	u, _ := ctx.Value(userKey{}).(user)
	return u
}

// signedIn admits the requests that have a known session.
func signedIn(next http.Handler) http.Handler {
	sessions := map[string]user{
		"agent-session": {"an-agent", []string{"agent"}},
		"lead-session":  {"a-lead", []string{"agent", "lead"}},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u, ok := sessions[r.Header.Get("X-Session")]
		if !ok {
			http.Error(w, "sign in first", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, u)))
	})
}

type refundRequest struct {
	Order string `json:"order" jsonschema:"description=The order number"`
	Cents int    `json:"cents" jsonschema:"minimum=1,maximum=50000"`
}

type receipt struct {
	refundRequest
	ApprovedBy string `json:"approvedBy"`
}

func refund(ctx context.Context, r refundRequest) (receipt, error) {
	return receipt{refundRequest: r, ApprovedBy: userFrom(ctx).name}, nil
}
