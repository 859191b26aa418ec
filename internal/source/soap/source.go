package soap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"sync"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// NewKind returns what makes the sources of SOAP operations.
func NewKind() source.Kind { return sourceKind{} }

type sourceKind struct{}

func (sourceKind) Open(a *mapping.API) source.API {
	codec := NewCodec(a.XMLTypes)
	if len(a.XMLTypes) == 0 {
		return codec
	}
	return xmlTypes{codec, a.Endpoints, sync.OnceValue(func() *hierarchy { return codec.hierarchy(a.Source) })}
}

// Restore gives an API with XML types its description, if field rules need that to
// cover an element's substitutes.
func (sourceKind) Restore(api *mapping.API, stored source.Description, log *slog.Logger) {
	if len(api.XMLTypes) == 0 {
		return
	}
	if description, err := stored(); err != nil {
		log.Error("mcpgov: an API's description is unreadable, so its endpoints are not served")
		api.Endpoints = nil
	} else if len(withGroups(description)) > 0 {
		api.Source = description
	}
}

// Source implements [source.API].
func (c *Codec) Source(e *mapping.Endpoint) source.Source {
	if e.SOAP == nil {
		return nil
	}
	return endpoint{source.Defaults{Endpoint: e}, c}
}

type endpoint struct {
	source.Defaults
	codec *Codec
}

func (e endpoint) Operation() (method, path string) {
	return mapping.MethodSOAP, e.Endpoint.SOAP.Element
}

func (e endpoint) Check(rules mapping.Rules) error {
	return cmp.Or(e.Defaults.Check(rules), e.codec.Check(e.Endpoint.SOAP))
}

func (e endpoint) Build(_ context.Context, route *source.Route, arguments json.RawMessage, _ correlation.IDs) (_ source.Request, err error) {
	r := &request{endpoint: e, route: route, arguments: arguments}
	if r.target, err = route.URL(); err != nil {
		return nil, err
	}
	// Arguments that hold secrets cannot be written before those are at hand.
	if route.Auth == nil || len(route.Auth.SOAPHeaders) == 0 {
		r.written, err = e.codec.write(e.Endpoint.SOAP, arguments)
	}
	return r, err
}

// BuildBytes allows for an envelope, which escapes text and has two tags for each value, and a copy.
func (endpoint) BuildBytes(arguments json.RawMessage) int64 {
	return 2 * min(maxEnvelope, 5*int64(len(arguments))+128*int64(jsontree.CountValues([]byte(arguments))))
}

type request struct {
	endpoint
	route     *source.Route
	arguments json.RawMessage
	target    *url.URL
	written   *envelope
}

func (r *request) HTTP(ctx context.Context, secrets source.Secrets) (_ *http.Request, err error) {
	written := r.written
	if written == nil {
		if written, err = r.withSecrets(secrets); err != nil {
			return nil, err
		}
	}
	var token []byte
	if auth := r.route.Auth; auth != nil && auth.Type == mapping.WSSecurity {
		token = usernameToken(auth.Username, secrets.Secret(""), auth.Digest)
	}
	return written.newRequest(ctx, r.target, token)
}

// Send takes a fault for one whatever the status, since some servers send it with 200.
func (r *request) Send(ctx context.Context, call source.Call) (*source.Reply, error) {
	req, err := r.HTTP(ctx, call)
	if err != nil {
		return nil, err
	}
	reply, err := call.Exchange(ctx, req)
	if err != nil {
		return nil, err
	}
	response, err := r.codec.Decode(ctx, r.Endpoint.SOAP, reply, call)
	if _, unreadable := errors.AsType[*source.Error](err); err != nil && !unreadable {
		return nil, err
	}
	if call.NoteSecrets(reply.Body); response.Indirect {
		call.NoteSecrets(response.Result)
	}
	switch {
	case response.Fault != nil:
		return nil, response.Fault.explain(call)
	case reply.Status/100 != 2 && err == nil:
		return nil, source.Rejected(call, &source.Reply{Status: reply.Status, Redirected: reply.Redirected, Body: response.Result})
	case reply.Status/100 != 2:
		return nil, source.Rejected(call, reply)
	case err != nil:
		return nil, err
	}
	reply.JSON, reply.Headers = response.Result, response.Headers
	return reply, nil
}

func (f *Fault) explain(call source.Call) error {
	e := source.Answered("answered with the fault " + f.shownCode(call))
	// Some services blame the sender for whatever fails halfway.
	e.Detail, e.Retryable, e.Unsure = call.Detail([]byte(f.Reason), f.Detail), !f.Sender, true
	if json.Valid(f.Detail) && string(f.Detail) != "null" {
		e.Detail = call.Redact(e.Detail + " " + call.Detail(f.Detail))
	}
	return e
}

// shownCode makes the code fit for the caller. It goes as the one member of an
// error object, because bare text does not outlast a list of fields to keep.
func (f *Fault) shownCode(call source.Call) string {
	code := jsontree.AppendString([]byte(`{"code":`), f.Code)
	var told map[string]string
	if json.Unmarshal([]byte(call.Detail(append(code, '}'))), &told) == nil {
		for _, shown := range told { // A rule may have renamed the key.
			return shown
		}
	}
	return "[hidden]"
}
