package api

import (
	"encoding/json"
	"net/http"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A supposedCaller is whom an explanation is about: a client application with
// claims, or the holder of one of its keys.
type supposedCaller struct {
	Client  string `json:"client,omitempty"`
	KeyID   string `json:"keyId,omitempty"`
	Subject string `json:"subject,omitempty"`
	access.Claims
	// Omitted is that of the claims, which their own JSON form lacks.
	Omitted []string `json:"omitted,omitempty"`
	// Toolset names the toolset or exposure whose own endpoint the caller uses.
	Toolset string `json:"toolset,omitempty"`
}

func (s supposedCaller) in(tenant string) (caller access.Caller, err error) {
	switch {
	case s.Client == "" && s.KeyID == "":
		return caller, problem.List{{Path: "client", Message: "name a client application, or give the keyId of one of its keys"}}
	case s.KeyID != "" && len(s.Roles)+len(s.Scopes)+len(s.Groups)+len(s.Custom)+len(s.Omitted) > 0:
		return caller, problem.List{{Path: "keyId", Message: "a key has its own claims; to try others, give a client in its place"}}
	}
	s.Claims.Omitted = s.Omitted
	return access.Caller{Tenant: tenant, Client: s.Client, KeyID: s.KeyID, Subject: s.Subject, Claims: s.Claims}, nil
}

// A supposedCall is the call of a dry run.
type supposedCall struct {
	supposedCaller
	// Kind is empty for a tool. Tool is then a prompt's name, or a URI to read.
	Kind          mapping.Kind    `json:"kind,omitempty"`
	Tool          string          `json:"tool"`
	Arguments     json.RawMessage `json:"arguments,omitempty"`
	CorrelationID string          `json:"correlationId,omitempty"`
}

// explainRoutes change nothing. They are POSTs to keep claims and arguments out of URLs.
func explainRoutes() []route {
	return []route{{
		method: http.MethodPost, path: inTenant + "/view-as", id: "viewAs",
		summary: "Get the tools and the prompt that a caller would, and the rule that stops each other tool",
		query: []parameter{
			{"search", "Words that must all be in the name of a tool or of its publisher.", text},
			{"limit", "The most tools to return in each of the two lists. Without it, both are whole.", count},
			{"toolsAfter", "The `nextTools` of the previous page.", text},
			{"withheldAfter", "The `nextWithheld` of the previous page.", text},
		},
		handler: accepting(access.Viewer, viewAs),
	}, {
		method: http.MethodPost, path: inTenant + "/dry-run", id: "dryRun",
		summary: "Validate and decide a call, and get the request that it would send; send nothing",
		handler: accepting(access.Publisher, dryRun),
	}}
}

func viewAs(c *call, s supposedCaller) (*mcpgov.ViewPage, error) {
	caller, err := s.in(c.tenant)
	if err != nil {
		return nil, err
	}
	return c.gateway.ViewAsPage(c.ctx, c.actor, caller, mcpgov.ViewQuery{
		Toolset: s.Toolset, Search: c.text("search"), Limit: c.count("limit"),
		ToolsAfter: c.text("toolsAfter"), WithheldAfter: c.text("withheldAfter"),
	})
}

func dryRun(c *call, s supposedCall) (*mcpgov.DryRun, error) {
	caller, err := s.in(c.tenant)
	if err != nil {
		return nil, err
	}
	if s.Kind != "" && s.Kind != mapping.Prompt && s.Kind != mapping.Resource {
		return nil, problem.List{{Path: "kind", Message: "use prompt, or resource with the URI to read, or nothing for a tool"}}
	}
	if s.Tool == "" {
		return nil, problem.List{{Path: "tool", Message: "name the tool to call, as the caller would"}}
	}
	return c.gateway.DryRun(c.ctx, c.actor, caller, mcpgov.Request{
		Toolset: s.Toolset, Kind: s.Kind, Tool: s.Tool, Arguments: s.Arguments, CorrelationID: s.CorrelationID,
	})
}
