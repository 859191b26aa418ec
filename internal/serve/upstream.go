package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/internal/source/mcp"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A textBlock is MCP's text content.
type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// callUpstream calls a tool of another MCP server.
func (c *call) callUpstream(ctx context.Context, credential downstream.Credential, arguments json.RawMessage) (Result, *failure) {
	arguments, err := withoutAliases(arguments, c.compiled.Route.Endpoint.Aliases)
	if err != nil {
		return Result{}, c.unsent(err)
	}
	// No session is started for a caller who has lost access, and starting one is a wait.
	if failed := c.confirm(ctx); failed != nil {
		return Result{}, failed
	}
	began := time.Now()
	ready := func() error {
		c.waitedSince(began)
		if failed := c.readyToSend(ctx); failed != nil {
			return failed
		}
		return nil
	}
	answer, err := c.Sender.CallUpstream(downstream.WithScreen(ctx, c.screen), c.compiled.Route, credential, c.ids, partyOf(c.view.Caller), arguments, ready)
	if err != nil {
		return Result{}, c.upstreamRefusal(err)
	}
	c.findInResponse(answer.Structured)
	if answer.IsError {
		return Result{}, c.unsure(c.upstreamFailure("reported an error", textOf(answer.Content), answer.Structured))
	}
	return c.translateUpstream(answer)
}

// withoutAliases gives back the upstream's own names to the arguments that the
// importer had to rename.
func withoutAliases(arguments json.RawMessage, aliases map[string]string) (json.RawMessage, error) {
	if len(aliases) == 0 {
		return arguments, nil
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &given); err != nil {
		return nil, err
	}
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		original := aliases[alias]
		// An open schema lets the original through, unchecked.
		if given[original] != nil {
			return nil, problem.List{{Path: alias, Message: "must be given under this name only"}}
		}
		if value := given[alias]; value != nil {
			given[original] = value
			delete(given, alias)
		}
	}
	return json.Marshal(given)
}

// upstreamRefusal explains a call to which an upstream gave no result.
func (c *call) upstreamRefusal(err error) (f *failure) {
	declined := mcp.Unsent(err)
	if refused, ok := errors.AsType[*mcp.StatusError](err); ok {
		c.status, f = refused.Status, answered(refused.Status)
		// A session can end while a tool runs, so 400 and 404 do not say that it has not.
		declined = declined || !refused.Redirected &&
			slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooEarly, http.StatusTooManyRequests}, refused.Status)
	} else if refused, ok := errors.AsType[*mcp.RPCError](err); ok {
		f = c.upstreamFailure(fmt.Sprintf("refused the call with the code %d", refused.Code), refused.Message)
		declined = declined || refused.Malformed()
	} else {
		return c.unsent(err)
	}
	if declined {
		return f
	}
	return c.unsure(f)
}

func (c *call) upstreamFailure(what, said string, beside ...[]byte) *failure {
	return &failure{outcome: payloadlog.OutcomeFailed, reason: "the service " + what, Message: "The service " + what + ".", Detail: c.detail([]byte(said), beside...)}
}

// translateUpstream passes an upstream's content through, with provenance after
// it. Under response rules it cannot, because the content may repeat any field:
// the text is then rebuilt from the structured content.
func (c *call) translateUpstream(answer *mcp.Result) (Result, *failure) {
	s, envelope, facts := c.compiled.Shape, openEnvelope(len(answer.Structured)), shape.Facts{}
	if answer.Structured != nil {
		var err error
		if envelope, facts, err = s.Response(envelope, answer.Structured); err != nil {
			return Result{}, unreadable(err.Error())
		}
	} else if s.Rewrites() {
		return Result{}, unreadable("the result has no structured content for the response rules to apply to")
	} else if text := textOf(answer.Content); text != "" {
		envelope = appendString(envelope, text)
	} else {
		envelope = append(envelope, "null"...)
	}
	p := c.provenanceOf(&downstream.Reply{}, facts)
	result := closeEnvelope(envelope, p)
	if !s.Rewrites() {
		note := append(p.appendMember([]byte("{")), '}')
		result.TextIsStructured, result.Content = false, answer.Content
		result.Content = append(result.Content, appendJSON(nil, textBlock{"text", string(note)}))
	}
	return result, nil
}

// textOf joins the text blocks of some content.
func textOf(content []json.RawMessage) string {
	var texts []string
	for _, raw := range content {
		var block textBlock
		if json.Unmarshal(raw, &block) == nil && block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}
