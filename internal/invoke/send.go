package invoke

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/mcpgov/mcpgov/internal/downstream"
	"github.com/mcpgov/mcpgov/internal/mcpfront"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// send makes the downstream request, and turns its reply into a result.
func (c *call) send(ctx context.Context, arguments json.RawMessage) (mcpfront.Result, *failure) {
	req, err := c.compiled.Route.NewRequest(ctx, arguments)
	if err != nil {
		return mcpfront.Result{}, c.unsent(err)
	}
	if c.view.Strays(c.tool, req) {
		return mcpfront.Result{}, invalid(problem.List{{Message: "with these values in its path, the request would reach another endpoint"}})
	}
	credential, err := c.Sender.Credential(ctx, c.compiled.Route)
	if err != nil {
		c.Logger.Warn("mcpgov: a credential is not available", "tenant", c.view.Caller.Tenant, "tool", c.tool.Name(), "reason", c.redacted(err.Error()))
		return mcpfront.Result{}, c.unsent(err)
	}
	c.redactor = c.redactor.With(payloadlog.Rules{Values: credential.Values()})
	reply, err := c.Sender.Send(c.compiled.Route, req, credential, c.ids)
	if reply != nil {
		c.status = reply.Status
	}
	if err != nil {
		return mcpfront.Result{}, c.unsent(err)
	}
	if reply.Status/100 != 2 {
		return mcpfront.Result{}, c.rejected(reply)
	}
	result, failed := c.translate(reply)
	// An API may repeat its credential, as in the link to a next page. The redactor
	// takes other secrets along, so it is kept away from every other result.
	if credential.In(result.Structured) {
		result.Structured = c.redactor.Redact(result.Structured)
		result.Text = string(result.Structured)
	}
	return result, failed
}

// unsent explains a call that got no usable reply.
func (c *call) unsent(err error) *failure {
	if faults, ok := errors.AsType[problem.List](err); ok {
		for i, f := range faults {
			faults[i].Path = c.compiled.Shape.Exposed(f.Path)
		}
		return invalid(faults)
	}
	if e, ok := errors.AsType[*downstream.Error](err); ok {
		return &failure{outcome: payloadlog.OutcomeFailed, reason: e.Error(), Message: "The call failed: " + e.Message + ".", Retryable: e.Retryable}
	}
	return internalFailure(err)
}

// rejected explains a reply with an error status.
func (c *call) rejected(reply *downstream.Reply) *failure {
	answered := strings.TrimSpace(fmt.Sprintf("%d %s", reply.Status, http.StatusText(reply.Status)))
	f := &failure{outcome: payloadlog.OutcomeFailed, reason: "the service answered " + answered, Message: "The service answered " + answered + "."}
	switch reply.Status {
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		f.Retryable = true
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout:
		f.Retryable = c.compiled.Hints.Idempotent
	}
	if reply.Status/100 == 3 {
		f.Message += " The redirect is not followed."
		return f
	}
	if _, body := reply.Text(); len(body) > 0 {
		// Secrets go first, while their fields still have the names that give them away.
		told := c.compiled.Shape.Failure(c.fieldRedactor().Redact(body))
		told = told[:min(len(told), maxScanned)]
		f.Detail = c.redacted(withoutAddresses(told, c.compiled.Route.Target.URL))
	}
	return f
}

// maxScanned is how much of an error body is searched for addresses, which is slow.
// It is far more than is shown.
const maxScanned = 32 * maxReason

var address = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*:(?://|\\/\\/)(?:\\/|[^\s"'<>\\])+` +
	`|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b|\[[0-9a-f]*:[0-9a-f:.]+\](?::\d+)?` +
	`|\b[a-z][a-z0-9-]*(?:\.[a-z0-9-]+)+:\d{2,5}\b|\b[a-z0-9.-]+\.(?:internal|local|svc|lan|corp)\b|\blocalhost(?::\d+)?\b`)

// withoutAddresses removes the target's host, and whatever else looks like a URL
// or a network address, from a downstream's words.
func withoutAddresses(text, targetURL string) string {
	const mask = "[address]"
	text = address.ReplaceAllLiteralString(text, mask)
	u, err := url.Parse(targetURL)
	if err != nil {
		return text
	}
	port := `:\d+` // A bare word, such as "orders", is an address only with a port.
	if strings.ContainsAny(u.Hostname(), ".:") {
		port = `(?::\d+)?`
	}
	host := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(strings.ToValidUTF8(u.Hostname(), "")) + port)
	return host.ReplaceAllLiteralString(text, mask)
}

// translate turns a successful reply into a result.
func (c *call) translate(reply *downstream.Reply) (mcpfront.Result, *failure) {
	s := c.compiled.Shape
	mediaType, text := reply.Text()
	var (
		envelope = openEnvelope(len(text))
		facts    shape.Facts
		content  []json.RawMessage
	)
	// A body that says it is not JSON is tried as JSON only when there are rules
	// to apply: otherwise the text "42" would become a number.
	parsed := false
	if len(text) > 0 && (mediaType == "" || strings.HasSuffix(mediaType, "json") || s.Rewrites()) {
		translated, found, err := s.Response(envelope, text)
		if parsed = err == nil; parsed {
			envelope, facts = translated, found
		}
	}
	switch {
	case parsed:
	case len(bytes.TrimSpace(reply.Body)) == 0:
		envelope = append(envelope, "null"...)
	case s.Filters(), s.Rewrites() && text != nil && s.Failure(text) == "":
		return mcpfront.Result{}, &failure{
			outcome: payloadlog.OutcomeFailed, reason: "the response is not JSON, so its hidden fields cannot be removed",
			Message: "The service acted on the call, but its response is not in the expected form and cannot be shown.",
		}
	case text != nil && s.Rewrites():
		envelope = appendJSON(envelope, s.Failure(text)) // Text has no structure, so names are replaced as words.
	case text != nil:
		envelope = appendJSON(envelope, string(text))
	default:
		envelope = append(envelope, "null"...)
		content = append(content, binaryContent(mediaType, reply.Body, c.ids.Execution))
	}
	p := c.provenance(c.compiled.Source)
	facts.Complete = facts.Complete || c.compiled.Complete // That holds for a body that is not JSON too.
	p.describe(reply, facts)
	result := closeEnvelope(envelope, p)
	result.Content = content
	return result, nil
}
