package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/serve/held"
	"github.com/mcpgov/mcpgov/internal/shape/cut"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// holdTimeout is how long the store may take to hold a result, or to return one.
const holdTimeout = 10 * time.Second

// The paths of what a held result has besides its results.
const headersSection, contentSection = "@headers", "@content"

// A heldResult is stored as a line of JSON, with its results after that.
type heldResult struct {
	ToolID      string `json:"toolId"`
	PublisherID string `json:"publisherId"`
	Limit       int    `json:"limit"`
	// Basis is [catalog.View.Basis] at the time of the call.
	Basis      string     `json:"basis"`
	Provenance provenance `json:"provenance"`
	// Headers and Content are those that the caller was not given.
	Headers json.RawMessage   `json:"headers,omitempty"`
	Content []json.RawMessage `json:"content,omitempty"`
	results []byte
}

func (h heldResult) sections() (sections []string) {
	if h.Content != nil {
		sections = append(sections, contentSection)
	}
	if h.Headers != nil {
		sections = append(sections, headersSection)
	}
	return sections
}

func (c *call) owner() held.Owner {
	return held.Owner{Tenant: c.view.Caller.Tenant, ClientID: c.view.ClientID(), Caller: c.view.Identity()}
}

// holdingBytes is the memory that it takes to hold a result, or to load one.
func (c *call) holdingBytes(size int64) int64 {
	if c.Cipher != nil {
		return (holdingCopies + 1) * size
	}
	return holdingCopies * size
}

func (c *call) hold(ctx context.Context, h heldResult) error {
	if c.State == nil {
		return errors.New("the store does not implement store.State")
	}
	ctx, cancel := context.WithTimeout(ctx, holdTimeout)
	defer cancel()
	return held.Put(ctx, c.State, c.Cipher, c.owner(), c.ids.Execution, slices.Concat(appendJSON(nil, h), []byte("\n"), h.results))
}

// readArguments are those of read_result.
type readArguments struct {
	ExecutionID string   `json:"executionId"`
	Path        *string  `json:"path,omitzero"`
	Offset      *int     `json:"offset,omitzero"`
	Fields      []string `json:"fields,omitempty"`
}

// readResult is read_result. What it returns has been through the field rules and the interceptors.
func (c *call) readResult(ctx context.Context) (*answer, *failure) {
	var asked readArguments
	if failed := metaArguments(ctx, discovery.ReadResult, c.request.Arguments, &asked); failed != nil {
		return nil, failed
	}
	h, failed := c.load(ctx, asked.ExecutionID)
	if failed == nil {
		c.read, failed = &h, c.decideRead(h)
	}
	if failed != nil {
		return nil, failed
	}
	meter := cut.NewMeter(c.Tokenizer, h.Limit)
	if failed := c.reserveMore(ctx, meter.WorkBytes(int64(len(h.results)))); failed != nil {
		return nil, failed
	}
	processor, failed := c.awaitProcessor(ctx)
	if failed != nil {
		return nil, failed
	}
	defer processor.Release()

	p := piece{call: c, meter: meter, beside: &answer{provenance: h.Provenance}, rest: asked}
	p.beside.provenance.ExecutionID = c.ids.Execution
	part, faults := p.find(h)
	if faults != nil {
		failed = invalid(faults)
		failed.reason = faults[0].Path + " does not fit the result" // The fault names the result's fields.
		return nil, failed
	}
	a, isCut := p.fit(ctx, part)
	if isCut && string(a.results()) == "null" { // Its provenance.rest would lead here again.
		return nil, invalid(problem.List{{Path: "offset", Message: "leads to a name or a number that is longer than the limit; skip it, or choose other fields"}})
	}
	return a, nil
}

// load returns a result that is held for the caller. Another's is answered as one that has expired.
func (c *call) load(ctx context.Context, id string) (h heldResult, _ *failure) {
	gone := &failure{
		outcome: payloadlog.OutcomeInvalid, reason: "no such result is held for the caller",
		Message: "No result is held under this executionId. Use the one in provenance.rest of a result that was cut in the last 15 minutes. " +
			"Past that, repeat the first call only if it changes nothing.",
	}
	if c.State == nil || uuid.Validate(id) != nil {
		return h, gone
	}
	c.note = "a read of the result of " + id
	ctx, cancel := context.WithTimeout(ctx, holdTimeout)
	defer cancel()
	label, err := held.Find(ctx, c.State, c.owner(), id)
	var value []byte
	if err == nil {
		if failed := c.reserveMore(ctx, c.holdingBytes(label.Size)); failed != nil {
			return h, failed
		}
		value, err = held.Load(ctx, c.State, c.Cipher, c.owner(), id, label)
	}
	if err == nil {
		value, h.results, _ = bytes.Cut(value, []byte("\n"))
		err = json.Unmarshal(value, &h)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return h, gone
	case sealed.IsUnreadable(err):
		return h, &failure{outcome: payloadlog.OutcomeFailed, reason: "the result is held, but " + err.Error(), Message: "The result is held, but the gateway cannot decrypt it."}
	case err != nil:
		return h, &failure{outcome: payloadlog.OutcomeFailed, reason: err.Error(), Message: "The result could not be read.", Retryable: true}
	}
	return h, nil
}

// decideRead decides afresh whether the caller may have what the tool returned.
func (c *call) decideRead(h heldResult) *failure {
	withdrawn := func(why string) *failure {
		return &failure{
			outcome: payloadlog.OutcomeDenied, reason: why,
			Message: "The result can no longer be read, because its tool or your access to it has changed.",
		}
	}
	tool := c.view.LookupID(h.ToolID)
	if tool == nil {
		return withdrawn("the tool is gone")
	}
	if err := c.view.Decide(tool); err != nil {
		if failed := refusal(err); !failed.hidden() {
			return failed
		}
		return withdrawn(err.Error())
	}
	if c.view.Basis(tool) != h.Basis {
		return withdrawn("the tool's mapping, its conditions or the claims that they read have changed")
	}
	return nil
}

// find returns the part of a held result that is asked for.
func (p *piece) find(h heldResult) (cut.Part, problem.List) {
	asked, document, path := p.rest, h.results, ""
	if asked.Path != nil {
		path = *asked.Path
	}
	if within, ok := strings.CutPrefix(path, contentSection); ok && h.Content != nil {
		p.section, document, path = contentSection, appendJSON(nil, h.Content), within
	} else if within, ok := strings.CutPrefix(path, headersSection); ok && h.Headers != nil {
		p.section, document, path = headersSection, h.Headers, within
	}
	part, err := cut.Whole(document).At(path)
	if err != nil {
		return part, problem.List{{Path: "path", Message: err.Error()}}
	}
	only, err := part.Only(asked.Fields)
	if asked.Path == nil && (asked.Offset != nil || err != nil) {
		only, err = part.Main().Only(asked.Fields)
	}
	if part = only; err != nil {
		return part, problem.List{{Path: "fields", Message: err.Error()}}
	}
	if asked.Offset != nil {
		if part, err = part.From(*asked.Offset); err != nil {
			return part, problem.List{{Path: "offset", Message: err.Error()}}
		}
	}
	return part, nil
}
