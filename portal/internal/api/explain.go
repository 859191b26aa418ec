package api

import (
	"encoding/json"
	"net/http"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
)

// A supposedCaller is whom an explanation is about: a client application with
// claims, or the holder of one of its keys.
type supposedCaller struct {
	Client  string `json:"client,omitempty"`
	KeyID   string `json:"keyId,omitempty"`
	Subject string `json:"subject,omitempty"`
	access.Claims
	// Toolset names the toolset or exposure whose own endpoint the caller uses.
	Toolset string `json:"toolset,omitempty"`
}

func (s supposedCaller) in(tenant string) access.Caller {
	return access.Caller{Tenant: tenant, Client: s.Client, KeyID: s.KeyID, Subject: s.Subject, Claims: s.Claims}
}

// A supposedCall is the call of a dry run.
type supposedCall struct {
	supposedCaller
	Tool          string          `json:"tool"`
	Arguments     json.RawMessage `json:"arguments,omitempty"`
	CorrelationID string          `json:"correlationId,omitempty"`
}

// explainRoutes change nothing. They are POSTs to keep claims and arguments out of URLs.
func explainRoutes() []route {
	return []route{{
		method: http.MethodPost, path: inTenant + "/view-as", id: "viewAs",
		summary: "Get the tools and the prompt that a caller would, and the rule that stops each other tool",
		handler: accepting(access.Viewer, func(c *call, s supposedCaller) (*mcpgov.View, error) {
			return c.gateway.ViewAs(c.ctx, c.actor, s.in(c.tenant), s.Toolset)
		}),
	}, {
		method: http.MethodPost, path: inTenant + "/dry-run", id: "dryRun",
		summary: "Validate and decide a call, and get the request that it would send; send nothing",
		handler: accepting(access.Publisher, func(c *call, s supposedCall) (*mcpgov.DryRun, error) {
			request := mcpgov.Request{Toolset: s.Toolset, Tool: s.Tool, Arguments: s.Arguments, CorrelationID: s.CorrelationID}
			return c.gateway.DryRun(c.ctx, c.actor, s.in(c.tenant), request)
		}),
	}}
}
