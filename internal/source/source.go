// Package source is the contract between the gateway and each kind of API that a
// tool can stand for. Publishing and the pipeline know only [Source].
//
// The packages rest, soap, mcp and function implement it, and kinds lists them.
// Package downstream holds what they share at run time: credentials and connections.
package source

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Source is one endpoint, or one function, behind a tool. It is safe for
// concurrent use. Embedding [Defaults] leaves only Operation and Build to write.
type Source interface {
	// Operation returns what lists show of the endpoint, and quarantines compare.
	Operation() (method, path string)
	// Build makes the request for arguments under their source names, and has no
	// effect. The error is a [problem.List] if they do not fit, or an [*Error].
	Build(ctx context.Context, route *Route, arguments json.RawMessage, ids correlation.IDs) (Request, error)
	// BuildBytes returns how much memory Build may take, beyond a few copies of the arguments.
	BuildBytes(arguments json.RawMessage) int64
	// Methods returns every HTTP method that a server may take one of its requests for.
	Methods(req *http.Request) []string

	// Input returns the schema of the arguments that requests can be made from under the rules.
	Input(rules mapping.Rules) json.RawMessage
	// ReadsInput reports whether calls read the endpoint's Input. Otherwise they are made from a copy without schemas.
	ReadsInput() bool
	// Check returns an error unless requests can be made under the rules.
	// CheckFixed is for their fixed values, once those are known to fit the schema.
	Check(rules mapping.Rules) error
	CheckFixed(rules mapping.Rules) error
	// Overrides returns the methods that requests can ask for besides the
	// operation's own, and all that they may mean. Both may be nil if there is no override.
	Overrides(rules mapping.Rules) (asked, meant []string)
	// Hints returns what is known of the endpoint, before any hints that the rules state.
	Hints(rules mapping.Rules) mapping.Hints
	// Supplied returns the arguments that an auth profile, which may be nil, or a
	// correlation policy fills, so that a model cannot.
	Supplied(auth *mapping.AuthProfile, policy correlation.Policy) []string
	// PathArguments returns the argument that fills each variable of the path.
	PathArguments() map[string]string
	// CarriesNull reports whether a request can say that the argument which is picks is null.
	CarriesNull(route *Route, is func(argument string) bool) bool
	// EmbedsJSON reports whether that argument, if an object, is written as JSON with its nulls even so.
	EmbedsJSON(is func(argument string) bool) bool
	// EmbedsCredentials reports whether requests take an auth profile that goes in their body.
	EmbedsCredentials() bool
	// Converses reports whether its calls may send the client events and questions.
	Converses() bool
	// Resource returns the URI that a token for the target is asked for (RFC 8707) if the
	// auth profile names none. It may be "".
	Resource(target *mapping.Target) string
}

// A Request is a call that is ready to be sent, once.
type Request interface {
	// HTTP returns what would be sent, without the headers that every source's
	// requests get. It returns nil if the source does not speak HTTP.
	HTTP(ctx context.Context, secrets Secrets) (*http.Request, error)
	// Send returns the reply of a call that succeeded. The error is as for
	// [Source.Build], or one that a method of the call returned.
	Send(ctx context.Context, call Call) (*Reply, error)
}

// Secrets are those of the route's auth profile.
type Secrets interface {
	// Secret returns the value for one of the profile's SOAP headers, or its own secret for "".
	Secret(header string) string
}

// A Call is what the pipeline does for a source that sends.
type Call interface {
	Secrets
	Memory
	// Caller returns who calls. Its claims are shared, and must not be changed.
	Caller() access.Caller
	// Owner returns whose any session with the target is. A function's call has none.
	Owner() Owner

	// Client returns the client behind the call, with only the capabilities that are relayed.
	Client() Client
	// Dialog is for a source that converses, until its Send returns.
	Dialog
	// Continuation is zero unless the call follows a [Reply.Input].
	Continuation() Continuation

	// Ready must be asked just before the call takes effect, and its error stops the
	// call. It records the intent, and confirms the decision.
	Ready(ctx context.Context) error
	// Exchange asks Ready, sends a request, and reads its reply, of any status.
	Exchange(ctx context.Context, req *http.Request) (*Reply, error)
	// Connect is for a source that makes several requests, or reads a stream. It
	// runs use within the target's timeout, and explains an error that is no [*Error].
	Connect(ctx context.Context, use func(context.Context, Doer) error) error

	// NoteSecrets keeps the secrets in a reply, as it arrived, out of the call's record.
	NoteSecrets(body []byte)
	// Redact removes the secrets from a text for the caller, and bounds its length.
	Redact(text string) string
	// Detail makes a service's own words, JSON or text, fit for the caller. Beside is
	// any other JSON of the same reply, whose hidden values the words may repeat.
	Detail(said []byte, beside ...[]byte) string
}

// A Doer sends a request with the call's credential, and limits the size of the
// response. It may be kept after the call, as for ending a session.
type Doer func(*http.Request) (*http.Response, error)
